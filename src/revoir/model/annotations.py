"""What a user adds to a page: a pin, tags and a note."""

import unicodedata
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.text import printable, well_formed


@dataclass(frozen=True, slots=True)
class Marks:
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


def clean_note(text: str) -> str:
    note = "\n".join(well_formed(text).removeprefix("\ufeff").replace("\0", "\ufffd").splitlines()).strip()
    if len(note) > limits.NOTE_CHARACTERS:
        raise LimitError(f"a note has at most {limits.NOTE_CHARACTERS:,} characters.")
    return note
