"""What the user adds to the archive: pins, tags, notes, muted parts and saved filters."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from revoir.api.base import Topic
from revoir.archive.annotations import Mute
from revoir.model.annotations import merged_notes, parse_tags, tidy_note
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.query.filters import parse_filter
from revoir.protocol.calls import Job, in_service

PageNames = str | Sequence[str | int]


class PagesMarked(msgspec.Struct, frozen=True):
    """How many pages were selected, including any that were already as asked."""

    pages: int


class Note(msgspec.Struct, frozen=True):
    note: str


class Annotating(Topic):
    """A page is named by its URL, or by the number in its address in the manager."""

    def pin(self, pages: PageNames = (), *, where: str | None = None, remove: bool = False) -> PagesMarked:
        """Pins, or unpins, the pages that are named or else those that match. A purge leaves pinned pages alone."""
        return _mark(self.user, "unpin" if remove else "pin", self._chosen(pages, where), [])

    def tag(
        self, pages: PageNames = (), tags: str | Sequence[str] = (), *, where: str | None = None, remove: bool = False
    ) -> PagesMarked:
        """Adds tags, or takes them off. Commas separate tags."""
        page_ids, names = self._chosen(pages, where), parse_tags(tags if isinstance(tags, str) else ",".join(tags))
        if remove and not isinstance(tags, str):  # An import may have stored one in another spelling.
            names += tags
        return _mark(self.user, "untag" if remove else "tag", page_ids, names)

    def page_numbers(self, pages: PageNames = (), *, where: str | None = None) -> list[int]:
        """The pages that are named or else those that match, for when marking them changes what a filter matches."""
        return self._chosen(pages, where)

    def tags(self) -> dict[str, int]:
        """Every tag, with the number of its pages."""
        return self._archive.annotations.tag_counts()

    def tags_of(self, page: str | int) -> list[str]:
        """One page's tags, in alphabetical order."""
        return list(self._archive.annotations.of(self._page_id(page)).tags)

    def note(self, page: str | int) -> Note:
        """The page's note, which is empty if it has none."""
        return Note(self._archive.annotations.of(self._page_id(page)).note)

    def write_note(self, page: str | int, text: str, *, replace: bool = False) -> Note:
        """Adds a line to the page's note, or replaces the note. Replacing it with no text deletes it."""
        return _write_note(self.user, self._page_id(page), text, replace)

    def edit_note(self, page: str | int, text: str, was: str) -> bool:
        """Saves what was typed over `was`. If the note has since changed, both texts are kept and this is true."""
        page_id, typed, was = self._page_id(page), tidy_note(text), tidy_note(was)
        return typed != was and _edit_note(self.user, page_id, typed, was)

    def mute(self, page: str | int, place: str, *, site_wide: bool = False) -> None:
        """Changes at this place in the page, or in every page of its site, no longer count."""
        _mute(self.user, Mute(self._page_id(page), place, site_wide))

    def unmute(self, page: str | int, place: str) -> None:
        """`page` is the one on which the place was muted. If that has gone, so has the mute."""
        _unmute(self.user, page if isinstance(page, int) else self._page_id(page), place)

    def filters(self) -> dict[str, str]:
        """The saved filters' expressions, by name."""
        return self._archive.saved_filters.all()

    def filter(self, name: str) -> str:
        """A saved filter's expression, to be given as `where`."""
        return self._archive.saved_filters.expression(name)

    def save_filter(self, name: str, where: str, *, replace: bool = True) -> str | None:
        """Gives the expression that had the name before, if that was another."""
        return _save_filter(self.user, name, where, replace)

    def remove_filter(self, name: str) -> str:
        """Gives its expression. No page is deleted."""
        expression = self.filter(name)
        _remove_filter(self.user, name)
        return expression

    def _chosen(self, pages: PageNames, where: str | None) -> list[int]:
        """Numbers are not looked up: marking passes over pages that have gone."""
        if bool(pages) == (where is not None):
            raise BadInputError("name the pages either by URL or with --where.")
        names = [pages] if pages and isinstance(pages, str) else pages
        named = {name if isinstance(name, int) else self._page_id(name) for name in names}
        if not (page_ids := sorted(named) or self._archive.pages.ids(self._filter(where))):
            raise NotStoredError("no page matches.")
        return page_ids


@in_service
def _mark(
    job: Job, action: Literal["pin", "unpin", "tag", "untag"], page_ids: list[int], tags: list[str]
) -> PagesMarked:
    annotations = job.archive.annotations
    with job.archive.write():
        if action in ("pin", "unpin"):
            (annotations.pin if action == "pin" else annotations.unpin)(page_ids)
        else:
            (annotations.tag if action == "tag" else annotations.untag)(page_ids, tags)
    return PagesMarked(len(page_ids))


@in_service
def _write_note(job: Job, page_id: int, text: str, replace: bool) -> Note:
    annotations = job.archive.annotations
    with job.archive.write():
        annotations.write_note(page_id, f"{'' if replace else annotations.of(page_id).note}\n{text}")
        return Note(annotations.of(page_id).note)


@in_service
def _edit_note(job: Job, page_id: int, typed: str, was: str) -> bool:
    annotations = job.archive.annotations
    with job.archive.write():
        if (saved := annotations.of(page_id).note) != typed:
            annotations.write_note(page_id, typed if was == saved else merged_notes(saved, typed))
        return saved not in ("", typed, was)


@in_service
def _mute(job: Job, mute: Mute) -> None:
    job.archive.annotations.mute(mute)


@in_service
def _unmute(job: Job, page_id: int, place: str) -> None:
    job.archive.annotations.unmute(page_id, place)


@in_service
def _save_filter(job: Job, name: str, where: str, replace: bool) -> str | None:
    parsed, saved = parse_filter(where), job.archive.saved_filters
    with job.archive.write():
        other = None if (taken := saved.find(name)) == str(parsed) else taken
        if other and not replace:
            raise BadInputError(f"“{name}” already names the filter {other}. Choose another name, or remove that one.")
        saved.save(name, parsed)
    return other


@in_service
def _remove_filter(job: Job, name: str) -> None:
    job.archive.saved_filters.remove(name)
