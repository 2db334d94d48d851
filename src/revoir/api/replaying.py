"""Showing stored pages again, in the viewer or in the replay window."""

import io
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec

from revoir.api.base import Topic, When
from revoir.model.addresses.commands import Verb, parse_command
from revoir.model.moments import LATEST, Clock, Moment, local_time, now, to_datetime
from revoir.model.stored import StoredVisit
from revoir.model.text import printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver

if TYPE_CHECKING:
    from revoir.model.gaps import ShownGap

_SECONDS_TO_COMPARE = 0.1


class VisitAt(msgspec.Struct, frozen=True):
    """`at` chooses among the visit's states. Without it, the last one is meant."""

    id: int
    started: datetime
    at: datetime | None = None


class Replaying(Topic):
    def visit_at(self, url: str, at: When = None, clock: str = "seen") -> VisitAt:
        """The visit that `revoir open` shows for a URL as of a moment."""
        visit, moment = self._visit_and_past(url, at, clock)
        is_first = (command := parse_command(url)) and command.verb is Verb.FIRST
        return VisitAt(
            visit.id, to_datetime(visit.started), to_datetime(moment.until) if moment and not is_first else None
        )

    def replay(self, url: str, at: When = None, clock: str = "seen") -> None:
        """Runs a stored page with its scripts, in a window with no network, until that is closed. Gaps are remarks."""
        import asyncio  # These are slow to import.

        from revoir.replay.window.window import replay_window

        def tell(gap: "ShownGap") -> None:
            self._remark(printable(f"{gap.label}: {gap.url[:300]} {gap.cause[:300]}"))

        async def keep_open() -> None:
            async with replay_window(self.user, self.resolver, [visit], moment, tell, self.visit_as_html) as window:
                self._remark(f"Replaying the visit of {local_time(visit.started)}. Close the window to stop.")
                await window.browser.wait_closed()

        visit, moment = self._visit_and_past(url, at, clock)
        asyncio.run(keep_open())

    def visit_as_html(self, visit_id: int) -> bytes:
        """What a visit last showed, as one HTML file with no scripts."""
        from revoir.formats.exporting.export import Export  # These are slow to import.
        from revoir.formats.exporting.selection import Chosen
        from revoir.formats.exporting.single_file import write
        from revoir.record.privacy.refilter import Refilter

        visit = self.resolver.visit(visit_id)
        chosen = Chosen(self._archive, [visit.page_id], [visit.id], 1, 0, False, LATEST)
        write(Export(chosen, "", lambda *_: None, lambda _: None, Refilter(self._archive)), file := io.BytesIO())
        return file.getvalue()

    def neighbours(self, visit_id: int) -> list[VisitAt | None]:
        """The visits that show the page's previous version and its next."""
        from revoir.changes.timeline import neighbours_of  # Slow to import.

        found = neighbours_of(self._archive, self.resolver.visit(visit_id))
        return [VisitAt(one.id, to_datetime(one.started)) if one else None for one in found]

    def changed_visits(self, url: str) -> list[int]:
        """The ids of the visits at which a page had changed, as far as can be told at once."""
        from revoir.changes.folding import fold
        from revoir.changes.timeline import compared_entries

        changed = []
        for page in self._archive.pages.spellings(url):
            entries = compared_entries(self._archive, page.id, _SECONDS_TO_COMPARE)
            changed += [row.visits[0].id for row in fold(entries, self._archive.annotations.muted_places(page.id))[1:]]
        return changed

    @property
    def resolver(self) -> Resolver:
        """The way into `revoir.replay`, the engine that the viewer, Memento and CDX serve."""
        return Resolver(self._archive)

    @property
    def forgetting_state(self) -> object:
        """Changes whenever something has been forgotten, for a caller that holds parts of the archive in memory."""
        from revoir.archive.removal.forget import forgetting_state

        return forgetting_state(self._archive)

    def _visit_and_past(self, url: str, at: When, clock: str) -> tuple[StoredVisit, Moment | None]:
        url, moment = self._addressed(url, at, clock)
        is_past = moment.clock is Clock.SEEN and moment.until <= now()
        return required_page(self.resolver, url, moment), moment if is_past else None
