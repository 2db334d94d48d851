"""What a user adds to a page: a pin, tags and a note."""

import re
import unicodedata
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.text import printable, well_formed

_NOTE_DIVIDER = "⁂"


@dataclass(frozen=True, slots=True)
class PageMarks:
    pinned: bool = False
    tags: tuple[str, ...] = ()
    note: str = ""


def clean_name(text: str) -> str:
    """The name of a tag or a saved filter: one line, with single spaces."""
    name = unicodedata.normalize("NFC", " ".join(printable(text).split()))
    if not name:
        raise BadInputError("a name cannot be empty.")
    if len(name) > limits.NAME_CHARACTERS:
        raise LimitError(f"the name of a tag or a filter has at most {limits.NAME_CHARACTERS} characters.")
    return name


def bare_tag(text: str) -> str:
    return " ".join(text.split()).lstrip("# ")


def parse_tags(text: str) -> list[str]:
    """`#Work, to read` is the tags `to read` and `work`."""
    tags = {clean_name(tag.lower()) for part in text.split(",") if (tag := bare_tag(printable(part)))}
    if not tags:
        raise BadInputError("name at least one tag.")
    if len(tags) > limits.TAGS_AT_ONCE:
        raise LimitError(f"at most {limits.TAGS_AT_ONCE} tags can be named at once.")
    return sorted(tags)


def tidy_note(text: str) -> str:
    return "\n".join(well_formed(text).removeprefix("\ufeff").replace("\0", "\ufffd").splitlines()).strip()


def clean_note(text: str) -> str:
    note = tidy_note(text)
    if len(note) > limits.NOTE_CHARACTERS:
        raise LimitError(f"a note has at most {limits.NOTE_CHARACTERS:,} characters.")
    return note


def merged_notes(one: str, other: str) -> str:
    """Keeps both. It is commutative, associative and idempotent, so archives agree whatever the order of imports.

    A note is a set of parts between divider lines. A part that another only continues is an earlier draft of it.
    """
    if one == other or not (one and other):
        return one or other
    parts = {
        part.strip() for part in re.split(rf"(?m)^[^\S\n]*{_NOTE_DIVIDER}[^\S\n]*$", f"{one}\n{_NOTE_DIVIDER}\n{other}")
    }
    ordered = sorted(parts - {""})
    kept = [part for place, part in enumerate(ordered) if not _is_continued(part, ordered, place + 1)]
    return f"\n\n{_NOTE_DIVIDER}\n\n".join(kept) or _NOTE_DIVIDER


def _is_continued(part: str, ordered: list[str], place: int) -> bool:
    while place < len(ordered) and ordered[place].startswith(part):
        if not ordered[place][len(part)].isalnum():
            return True
        place += 1
    return False
