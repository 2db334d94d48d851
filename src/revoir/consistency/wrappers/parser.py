"""From a wrapper's text to its steps, by recursive descent. docs/reference/wrapper-language.md has the grammar."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import unquote

from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import patterns, selectors, steps
from revoir.consistency.wrappers.items import PageItem
from revoir.consistency.wrappers.selectors import OPAQUE
from revoir.consistency.wrappers.steps import Step, WrapperRun
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.text import printable

_SPACE = re.compile(r"\s*")
_SELECTOR_TOKEN = re.compile(rf"{OPAQUE}|\|\||.", re.S)
# In CSS a lone pipe is always followed at once by a name or a star, so any other one ends the selector.
_PIPE = re.compile(r"\|(?![\w*\\-])|\|[a-z]+\(")
_CLOSERS = {"(": ")", "[": "]"}
_SHOWN = 60

_NAME = r"[^\W\d][\w-]*"
_STARTS_PATTERN = r"""["'%]|/(?!\*)"""
_PLAIN_CALLS: dict[str, Step] = {"section": steps.section, "blocks": steps.blocks, "absolute": steps.absolute_link}
_PAGE_CALLS = ("optional", "skip")
_LIST_CALLS = {"key": steps.with_key, "either": steps.either, "all": steps.union}
_CALLS = sorted([*_PLAIN_CALLS, *_PAGE_CALLS, *_LIST_CALLS, "until", "split", "with", "without"])
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0e-\x1f\ud800-\udfff]")
_TOO_SLOW = (
    f"inside a selector's brackets, at most {limits.WRAPPER_SEARCHES} searches (a space, ~, :has or of) may build on "
    "each other. Use >, or | with(…) and | without(…)."
)
_MISPLACED = {
    "@": 'put " | " before an attribute.',
    "/": 'put " | " before a regular expression.',
    "%": 'put " | " before a pattern.',
}


class WrapperSyntaxError(BadInputError):
    def __init__(self, text: str, index: int, cause: str) -> None:
        self.column = index + 1
        before = ("…" if index > _SHOWN else "") + printable(text[max(0, index - _SHOWN) : index])
        after = printable(text[index : index + _SHOWN])
        pointer = " " * sum(map(_width, before)) + "^"
        super().__init__(f"the wrapper is wrong at column {self.column}: {cause}\n  {before}{after}\n  {pointer}")


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in ("W", "F"))


def quoted(text: str) -> str:
    """The text as a wrapper's string."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


class _Scanner:
    """`index` is always at the start of a token, or at the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.index = 0
        self._move_to(0)

    def _move_to(self, index: int) -> None:
        space = _SPACE.match(self.text, index)
        self.index = space.end() if space else index

    def error(self, cause: str, index: int | None = None) -> WrapperSyntaxError:
        return WrapperSyntaxError(self.text, self.index if index is None else index, cause)

    def sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.S).match(self.text, self.index)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self._move_to(found.end())
        return found

    def need(self, pattern: str, cause: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.error(cause)

    def string(self) -> str:
        found = self.need(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "this quote is never closed.")
        return re.sub(r"""\\(["'\\])""", r"\1", found[0][1:-1])

    def selector(self) -> str:
        """Up to the first punctuation that CSS cannot have there."""
        start, end = self.index, len(self.text)
        opened: list[int] = []
        for token in _SELECTOR_TOKEN.finditer(self.text, start):
            mark, index = token[0], token.start()
            if not opened and (mark in ("{", "}", ";", ")") or (mark == "|" and _PIPE.match(self.text, index))):
                end = index
                break
            self._follow_brackets(mark, index, opened)
        if opened:
            raise self.error(f"this {self.text[opened[-1]]} is never closed.", opened[-1])
        self._move_to(end)
        return self.text[start:end].rstrip()

    def _follow_brackets(self, mark: str, index: int, opened: list[int]) -> None:
        if mark in ('"', "'"):
            raise self.error("this quote is never closed.", index)
        if mark in _CLOSERS:
            opened.append(index)
            if len(opened) > limits.WRAPPER_DEPTH:
                raise self.error(f"brackets are nested more than {limits.WRAPPER_DEPTH} deep.", index)
        elif mark in _CLOSERS.values() and (not opened or _CLOSERS[self.text[opened.pop()]] != mark):
            raise self.error(f"this {mark} closes nothing.", index)


@dataclass(frozen=True)
class Wrapper:
    text: str
    steps: list[Step] = field(compare=False, repr=False)
    pages: dict[str, list[str]] = field(compare=False, repr=False)  # What optional() and skip() name.

    def __str__(self) -> str:
        return self.text

    def skips(self, page: str) -> bool:
        return _is_among(page, self.pages["skip"])

    def is_optional_on(self, page: str) -> bool:
        """Whether finding nothing there is no fault."""
        return _is_among(page, self.pages["optional"])

    def items(self, document: LoadedPage) -> list[PageItem]:
        """Raises BadInputError if the document cannot be parsed, and past a limit."""
        if self.skips(document.name):
            return []
        run = WrapperRun(document)
        return list(map(run.item, run.through(self.steps, run.page)))


def _is_among(page: str, endings: list[str]) -> bool:
    """A file and its URL are one page, so a folder stands for its index."""

    whole, *others = (re.sub("/$", "/index.html", "/" + unquote(name).lstrip("/")) for name in (page, *endings))
    return whole.endswith(tuple(others))


def parse_wrapper(text: str) -> Wrapper:
    """Raises WrapperSyntaxError, and nothing else."""
    parser = _Parser(text)
    if len(text) > limits.WRAPPER_CHARACTERS:
        raise parser.error(f"it is over {limits.WRAPPER_CHARACTERS:,} characters long.", limits.WRAPPER_CHARACTERS)
    if forbidden := _FORBIDDEN.search(text):
        raise parser.error("this character is not text.", forbidden.start())
    parsed = parser.pipeline(set(), 0)
    parser.need(r"\Z", 'expected " | " or the end.')
    return Wrapper(text, parsed, parser.pages)


class _Parser(_Scanner):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.pages: dict[str, list[str]] = {name: [] for name in _PAGE_CALLS}

    def pipeline(self, outer_fields: set[str], depth: int) -> list[Step]:
        if depth > limits.WRAPPER_DEPTH:
            raise self.error(f"brackets are nested more than {limits.WRAPPER_DEPTH} deep.")
        known = set(outer_fields)
        parsed = self._step(known, depth)
        while self.take(r"\|") or self.sees(r"\{|key\("):
            parsed += self._step(known, depth)
        return parsed

    def _step(self, known: set[str], depth: int) -> list[Step]:
        """Adds to `known` the fields that it defines."""
        start = self.index
        if self.take(r"\{"):
            return [self._fields(known, depth + 1)]
        if self.take("@"):
            return [partial(steps.attribute, self.need(r"[\w:.-]+", "expected an attribute's name.")[0].lower())]
        if self.take(r"\$"):
            if (name := self.need(_NAME, "expected a field's name.")[0]) not in known:
                raise self.error(f"no field before this is named {name}.", start)
            return [partial(steps.field, name)]
        if self.sees(_STARTS_PATTERN):
            pattern = self._pattern()
            known.update(pattern.names)
            return [partial(steps.search, pattern)]
        if call := self.take(r"([A-Za-z]+)\("):
            if call[1] not in _CALLS:
                raise self.error(f"there is no step {call[1]}(). There are {', '.join(_CALLS)}.", start)
            if call[1] in _PAGE_CALLS and (depth or not self.text[:start].strip()):
                raise self.error(f"{call[1]}() stands at the end of the wrapper, outside any brackets.", start)
            made = self._name_pages(call[1]) if call[1] in _PAGE_CALLS else [self._call(call[1], known, depth + 1)]
            self.need(r"\)", f"expected the ) that ends {call[1]}().")
            return made
        return self._relative_selector() if self.sees("[>+~]") else [partial(steps.select, self._selector())]

    def _call(self, name: str, known: set[str], depth: int) -> Step:
        if name == "until":
            return partial(steps.until, self._selector())
        if name == "split" and self.sees(_STARTS_PATTERN):
            return partial(steps.split_at_text, self._pattern())
        if name == "split":
            return partial(steps.split_at_elements, self._selector())
        if name in ("with", "without"):
            return partial(steps.keep, name == "with", self.pipeline(known, depth))
        if name in _LIST_CALLS:
            sources = [self.pipeline(known, depth)]
            while self.take("[;,]"):
                sources.append(self.pipeline(known, depth))
            return partial(_LIST_CALLS[name], sources)
        return _PLAIN_CALLS[name]

    def _name_pages(self, call: str) -> list[Step]:
        """They are a matter for the whole wrapper, so there is no step."""
        while True:
            start = self.index
            if not (self.sees("[\"']") and (page := self.string())):
                raise self.error('expected the name of a page in quotes, such as "index.html".', start)
            self.pages[call].append(page)
            if not self.take("[;,]"):
                return []

    def _fields(self, known: set[str], depth: int) -> Step:
        fields: dict[str, list[Step]] = {}
        while not (fields and self.take(r"\}")):
            start = self.index
            name = self.need(_NAME, "expected a field, as in {title: h2; year: %year}.")[0]
            if name in fields:
                raise self.error(f"there is already a field named {name}.", start)
            self.need(":", "expected : after the field's name.")
            fields[name] = self.pipeline(known, depth)
            self.need(r";|(?=\})", "expected ; or }.")
        known.update(fields)
        return partial(steps.with_fields, fields)

    def _pattern(self) -> patterns.Pattern:
        start = self.index
        if named := self.take(r"%([\w-]*)"):
            if (name := named[1].lower().replace("-", "")) not in patterns.BUILT_IN:
                raise self.error(f"the built-in patterns are %{', %'.join(patterns.BUILT_IN)}.", start)
            return patterns.built_in(name)
        if not self.sees("/"):
            if not (text := self.string()):
                raise self.error("this string is empty.", start)
            return patterns.literal(text)
        found = self.need(r"/((?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\])++)/(\w*)", "expected a regular expression in / /.")
        if found[2] not in ("", "i"):
            raise self.error(r"the only flag is i. Write a slash in the expression as \/.", found.start(2))
        try:
            return patterns.regular_expression(found[1], ignores_case=bool(found[2]))
        except ValueError as error:
            raise self.error(f"this regular expression cannot be used: {error}.", start) from None

    def _selector(self) -> selectors.Selector:
        start = self.index
        if not (source := self.selector()):
            raise self.error("expected a CSS selector or another step.", start)
        try:
            return selectors.selector(source)
        except selectors.SlowSelectorError:
            raise self.error(_TOO_SLOW, start) from None
        except ValueError:
            raise self._selector_error(source, start) from None

    def _relative_selector(self) -> list[Step]:
        start = self.index
        try:
            compounds = selectors.compounds(self.selector())
        except selectors.SlowSelectorError:
            raise self.error(_TOO_SLOW, start) from None
        except ValueError:
            raise self.error("expected one CSS selector after this; for several, use :is(a, b).", start) from None
        return [
            partial(steps.select, compound) if combinator == " " else partial(steps.select_near, combinator, compound)
            for combinator, compound in compounds
        ]

    def _selector_error(self, source: str, start: int) -> WrapperSyntaxError:
        """Lexbor does not say where, so point past the longest start that is a selector."""
        ends = [index for index, mark in selectors.top_level(source) if not (mark.isalnum() or mark in "-_([")]
        good = next((end for end in reversed(ends) if _is_selector(source[:end])), 0)
        rest = source[good:].lstrip()
        cause = _MISPLACED.get(rest[:1], "this is not a CSS selector.")
        if rest.startswith(":contains("):
            cause = 'CSS has no :contains(). Write | with("text").'
        elif re.match(r"(,\s*[\w-]+)?:\s", rest):
            cause = "this is not a CSS selector. Fields stand in { }, with ; between them."
        return self.error(cause, start + len(source) - len(rest))


def _is_selector(source: str) -> bool:
    try:
        selectors.selector(source)
    except ValueError:
        return False
    return True
