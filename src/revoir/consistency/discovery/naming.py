"""The pieces of the wrappers that discovery writes. They use names and headings, so they outlast a new item."""

import re
from collections.abc import Iterable
from functools import lru_cache

from selectolax.lexbor import LexborNode

from revoir.consistency.wrappers import quoted

# Such a heading or name splits a list and does not start one: a rule for 2024 alone would never see 2025.
DATED = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|(?:平成|令和)\s*[\d元]")
YEAR_LINE = re.compile(r"^\W*(19|20)\d\d(年度?)?\W*$")
SECTION = " | section()"
TERM_AND_DEFINITION = "dt | key(/.+/; + dd)"
WITHOUT_YEAR_LINES = f" | without(/{YEAR_LINE.pattern}/)"

_LASTING_NAME = re.compile(r"(?!(?:odd|even|first|last|new|active|current|selected)$)[A-Za-z][A-Za-z_-]{0,40}")
_OPENING = re.compile(r".{0,24}\S{0,8}")


def tag_of(node: LexborNode) -> str:
    tag = node.tag or ""
    return tag if tag.isalnum() else re.sub(r"[^\w-]", r"\\\g<0>", tag)


def named(node: LexborNode, tag: str) -> str | None:
    """A selector by its id or first class, unless that looks generated or passing."""
    attributes = node.attributes
    if not attributes:
        return None
    if _LASTING_NAME.fullmatch(name := attributes.get("id") or ""):
        return f"{tag}#{name}"
    return classed(node, tag)


def classed(node: LexborNode, tag: str) -> str | None:
    return _by_class(tag, node.attrs.get("class") or "")


@lru_cache(maxsize=1000)
def _by_class(tag: str, names: str) -> str | None:
    return next((f"{tag}.{name}" for name in names.split() if _LASTING_NAME.fullmatch(name)), None)


def by_text(tag: str, text: str, others: Iterable[str]) -> str:
    """Picks the element with this text, and none with one of the others."""
    text, folded = text.rstrip("¶# "), text.casefold()
    if any(text.casefold() in other.casefold() and other.casefold() != folded for other in others):
        escaped = re.sub(r"[\\/.^$*+?()\[\]{}|]", r"\\\g<0>", text)
        return rf"{tag} | with(/^{escaped}\W*$/)"
    return f"{tag} | with({quoted(text)})"


def label(tag: str, text: str) -> str | None:
    """For a few words that stand above a list in place of a heading."""
    return None if DATED.search(text) or "\n" in text or text.endswith((".", "。")) else by_text(tag, text, ())


def by_opening(tag: str, line: str) -> str:
    opening = _OPENING.match(line)
    return f"{tag} | with({quoted(opening[0].strip() if opening else line)})"


def joined(call: str, alternatives: Iterable[str]) -> str:
    """`call` is `either` or `all`."""
    distinct = list(dict.fromkeys(alternatives))
    return distinct[0] if len(distinct) == 1 else f"{call}({'; '.join(distinct)})"


def is_under_heading(wrapper: str) -> bool:
    return f"{SECTION} | " in wrapper


def under_any_heading(call: str, wrappers: Iterable[str]) -> str:
    """Joins wrappers that rest on headings, so that each of their headings goes with each kind of item."""
    tags, tests, items = set(), [], []
    for wrapper in wrappers:
        heading, _, item = wrapper.rpartition(SECTION + " | ")
        tag, _, test = heading.partition(" | with(")
        tags.add(tag)
        tests.append(test.removesuffix(")"))
        items.append(item)
    words = [test[1:-1].casefold() for test in tests if test.startswith('"')]
    # "Papers" also finds "Selected papers".
    tests = [
        test for test in tests if not any(one in test.casefold() and one != test[1:-1].casefold() for one in words)
    ]
    items.sort(
        key=lambda item: (item.startswith("split("), re.match(r"p\b", item) is not None)
    )  # Prose is the last resort.
    return f"{', '.join(sorted(tags))} | with({joined('either', tests)}){SECTION} | {joined(call, items)}"


def for_pages(step: str, names: Iterable[str]) -> str:
    listed = ", ".join(map(quoted, names))
    return listed and f" | {step}({listed})"
