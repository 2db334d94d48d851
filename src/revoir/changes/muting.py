"""Showing the user what is muted."""

from typing import NamedTuple

from revoir.archive.annotations import Mute
from revoir.archive.archive import Archive
from revoir.changes.diff.differences import Difference
from revoir.changes.timeline import TimeLine


class MutedPart(NamedTuple):
    """A mute holds no text, so its example is the latest change at its place on the page where it was made."""

    mute: Mute
    example: Difference | None

    @property
    def is_list(self) -> bool:
        return self.example is not None and self.example.list_place == self.mute.place


def muted_parts(archive: Archive, mutes: list[Mute]) -> list[MutedPart]:
    examples: dict[tuple[int, str], Difference] = {}
    for page_id in {mute.page_id for mute in mutes}:
        for _, entry in TimeLine(archive, page_id).compare(seconds=0):
            for one in entry.differences or ():
                examples.setdefault((page_id, one.place), one)
                examples.setdefault((page_id, one.list_place), one)
    return [MutedPart(mute, examples.get((mute.page_id, mute.place))) for mute in mutes]
