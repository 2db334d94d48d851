"""Two visits, compared."""

from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.changes.components import ComponentChange, component_changes
from revoir.changes.timeline import entries_of
from revoir.changes.words import TextDiff, diff_text
from revoir.model.errors import NotStoredError
from revoir.model.stored import StoredVisit
from revoir.search.text import visit_text


@dataclass(frozen=True, slots=True)
class Comparison:
    old: StoredVisit
    new: StoredVisit
    text: TextDiff
    components: list[ComponentChange]


def compare(archive: Archive, old: StoredVisit, new: StoredVisit) -> Comparison:
    old_text, new_text = (visit_text(archive, visit).rstrip("\n") for visit in (old, new))
    # A last line without its end would differ from itself once another followed it.
    text = diff_text(old_text and f"{old_text}\n", new_text and f"{new_text}\n")
    components = component_changes(archive.visits.components(old.id), archive.visits.components(new.id))
    return Comparison(old, new, text, list(components))


def last_two_versions(archive: Archive, page_id: int) -> tuple[StoredVisit, StoredVisit]:
    """Passes over visits that the site did not answer, such as those made offline."""
    answered = [entry for entry in reversed(entries_of(archive, page_id)) if entry.shown.status is not None]
    earlier = next((entry for entry in answered if entry.number != answered[0].number), None)
    if earlier and (old := archive.visits.get(earlier.shown.id)) and (new := archive.visits.get(answered[0].shown.id)):
        return old, new
    raise NotStoredError("this page has only one version, so there is nothing to compare it with yet.")
