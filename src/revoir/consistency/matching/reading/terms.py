"""What an item is read as: terms, which are words and figures, in fields, which are what stands between punctuation."""

import dataclasses
import enum
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

WORD = "word"  # The kind of a term that is no figure.
NUMBER = "number"  # The kind of a figure with no unit.
LABELS = ("line", "position", "dimension", "direction", "page", "instalment", "packing")  # Classes in the vocabulary.
VENUE_STYLE = ("ceremonial", "meeting", "society")
SENTENCE = 4  # A field with more words than this is prose.
TOPICS = ("job", "publisher", "unit", "place")


class FieldRole(enum.Enum):
    """What a field is in a citation. A person is also known elsewhere, by an initial or an honorific."""

    PERSON = enum.auto()
    TITLE = enum.auto()
    SUBTITLE = enum.auto()
    VENUE = enum.auto()


@dataclass(slots=True, eq=False)
class Term:
    span: tuple[int, int]
    kind: str
    key: str
    # The keys of other ways to write it, and of vaguer ones: 19:30 has 19.30, and 3 May has May.
    also: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    is_unspaced: bool = False  # One character, or one known word, of a script that has no spaces.
    text: str = ""
    gap: str = ""  # The punctuation and space before it.
    index: int = 0
    is_dotted: bool = False
    is_optional: bool = False
    ends_range: bool = False
    labels: list["Term"] = dataclasses.field(default_factory=list, repr=False)
    before: "Term | None" = dataclasses.field(default=None, repr=False)
    after: "Term | None" = dataclasses.field(default=None, repr=False)
    field: "ItemField" = dataclasses.field(init=False, repr=False)

    def equals(self, other: "Term") -> bool:
        return self.key == other.key or self.key in other.also or other.key in self.also

    def is_a(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)

    def following(self) -> Iterator["Term"]:
        term = self.after
        while term:
            yield term
            term = term.after

    @property
    def neighbours(self) -> list["Term"]:
        """Those with no punctuation between."""
        gaps = ((self.before, self.gap), (self.after, self.after.gap if self.after else ""))
        return [term for term, gap in gaps if term and gap.strip(".") in ("", " ", "-")]

    def gap_to(self, neighbour: "Term") -> str:
        return self.gap if neighbour is self.before else neighbour.gap

    @property
    def next(self) -> "Term | None":
        """What follows with no punctuation between."""
        return self.after if self.after in self.neighbours else None

    @property
    def counted(self) -> "Term | None":
        """The `steps` of `5 steps`."""
        return self.next if self.next and self.next.is_word else None

    @property
    def is_word(self) -> bool:
        return self.kind == WORD

    @property
    def is_content(self) -> bool:
        return self.kind == WORD and not self.is_optional

    @property
    def is_filler(self) -> bool:
        return "filler" in self.classes or "article" in self.classes

    @property
    def is_capitalised(self) -> bool:
        return self.kind == WORD and self.text[0].isupper()

    @property
    def is_initial(self) -> bool:
        return len(self.text) == 1 and self.is_capitalised

    @property
    def is_acronym(self) -> bool:
        return self.kind == WORD and sum(map(str.isupper, self.text)) > max(1, len(self.key) / 2)


@dataclass(eq=False)
class ItemField:
    terms: list[Term]
    line: int
    role: FieldRole | None = None
    is_quoted: bool = False
    is_listed: bool = False  # It is joined to the field before it by "and", or continues a list after a colon.

    @property
    def words(self) -> list[Term]:
        return [term for term in self.terms if term.is_content]

    @property
    def gap(self) -> str:
        return self.terms[0].gap

    @property
    def before(self) -> "ItemField | None":
        return term.field if (term := self.terms[0].before) else None

    @property
    def after(self) -> "ItemField | None":
        return term.field if (term := self.terms[-1].after) else None

    def has(self, *classes: str) -> bool:
        return any(term.is_a(*classes) for term in self.terms)

    @functools.cached_property
    def has_own_figure(self) -> bool:
        return any(term.kind not in (WORD, "year") and not term.text.isalpha() for term in self.terms)

    @functools.cached_property
    def is_all_names(self) -> bool:
        return all(word.is_capitalised or word.is_unspaced for word in self.words)

    @functools.cached_property
    def topic(self) -> str | None:
        """What kind of detail it is, if one of its words tells."""
        words = self.words
        if words and all(word.is_a("colour") for word in words):
            return "colour"
        classes = frozenset().union(*(word.classes for word in words))
        return next((name for name in TOPICS if name in classes), None)


def size(terms: Iterable[Term]) -> float:
    """In words. One of Japanese has about two characters, and a hyphen joins two into one."""
    return sum(len(term.text) / 2 if term.is_unspaced else not (term.is_word and term.gap == "-") for term in terms)
