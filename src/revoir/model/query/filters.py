"""Filters, which select pages. docs/reference/filters-and-moments.md describes the language.

Values stay as typed, so that a saved `last_visit in today` moves with the calendar. Parsing what `str` prints gives
the same filter.
"""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import BEGINNING, END, describe_instant, describe_range
from revoir.model.moments.bounds import BOUND_WORDS, bound_of
from revoir.model.query.filter_fields import FIELDS, TESTS, FilterField, Operator, Type, span_of
from revoir.model.text import printable, well_formed
from revoir.model.units import describe_duration, exact_size

_NEGATED = {"contains": "does not contain", "starts with": "does not start with", "ends with": "does not end with"}


@dataclass(frozen=True, slots=True)
class Condition:
    """One test of one field. A flag has no value, `between` has two, and the rest have one."""

    field: FilterField
    operator: Operator = Operator.IS
    values: tuple[str, ...] = ()
    verdicts: tuple[tuple[int, bool], ...] = ()  # For `changed`: pages just compared, which an archive may not hold.
    uncounted: tuple[int, ...] = ()  # For `versions`: pages whose count is not final.

    def test(self, negated: bool = False) -> str:
        words = TESTS[self.field.type][self.operator]
        return _NEGATED.get(words, "is not" if words == "is" else f"not {words}") if negated else words

    def spelled(self, negated: bool) -> str:
        if not self.values:
            return f"not {self.field.name}" if negated else self.field.name
        values = (_quoted(value, self.field.type) for value in self.values)
        return f"{self.field.name} {self.test(negated)} {' and '.join(values)}"

    @property
    def span(self) -> tuple[int, int]:
        return span_of(self.field.type, self.operator, self.values)

    def __str__(self) -> str:
        return self.spelled(negated=False)


@dataclass(frozen=True, slots=True)
class Not:
    part: "Filter"

    def __str__(self) -> str:
        return self.part.spelled(negated=True) if isinstance(self.part, Condition) else f"not ({self.part})"


@dataclass(frozen=True, slots=True)
class FilterGroup:
    joiner: str  # "and" or "or"
    parts: tuple["Filter", ...]

    def __str__(self) -> str:
        return f" {self.joiner} ".join(
            f"({part})" if isinstance(part, FilterGroup) and part.joiner == "or" else str(part) for part in self.parts
        )


Filter = Condition | Not | FilterGroup
EVERYTHING = FilterGroup("and", ())


class FilterError(BadInputError):
    """Its message shows the expression, with a mark under the column."""

    def __init__(self, text: str, at: int, cause: str) -> None:
        self.column, self.cause = at + 1, cause
        start = max(0, at - 50)
        excerpt = printable(text[start : at + 25])
        super().__init__(f"in the filter, at column {at + 1}: {cause}\n  {excerpt}\n  {'^':>{at - start + 1}}")


def parse_filter(text: str) -> Filter:
    if len(text) > limits.FILTER_CHARACTERS:
        raise LimitError(f"a filter has at most {limits.FILTER_CHARACTERS:,} characters.")
    return _Parser(well_formed(text).removeprefix("\ufeff")).whole()


def joined(joiner: str, parts: Iterable[Filter]) -> Filter:
    flat = [
        one
        for part in parts
        for one in (part.parts if isinstance(part, FilterGroup) and part.joiner == joiner else [part])
    ]
    return flat[0] if len(flat) == 1 else FilterGroup(joiner, tuple(flat)) if flat else EVERYTHING


def negation(part: Filter) -> Filter:
    return part.part if isinstance(part, Not) else Not(part)


def fields_in(where: Filter) -> set[str]:
    if isinstance(where, Condition):
        return {where.field.name}
    return fields_in(where.part) if isinstance(where, Not) else set().union(*map(fields_in, where.parts))


def describe_filter(where: Filter) -> str:
    """In words, with each moment spelt out as it is now."""
    if isinstance(where, FilterGroup):
        parts = ((describe_filter(part), isinstance(part, FilterGroup)) for part in where.parts)
        return f" {where.joiner} ".join(f"({words})" if is_group else words for words, is_group in parts)
    negated, condition = (True, where.part) if isinstance(where, Not) else (False, where)
    if not isinstance(condition, Condition):
        return f"not ({describe_filter(condition)})"
    name, is_or_not = condition.field.name.replace("_", " "), "is not" if negated else "is"
    if condition.field.type is Type.FLAG:
        return f"the page {('has no' if negated else 'has') if name == 'content' else is_or_not} {name}"
    if condition.field.type is Type.TEXT:
        if condition.values == ("",) and condition.operator is Operator.CONTAINS:
            return f"the page has {'no' if negated else 'a'} {name}"
        return f"{name} {condition.test(negated)} “{condition.values[0]}”"
    if condition.field.type is not Type.MOMENT:
        test = "" if condition.operator is Operator.IS else f"{condition.test()} "
        amounts = (_describe_amount(condition.field.type, value) for value in condition.values)
        return f"{condition.field.label.lower()} {is_or_not} {test}{' and '.join(amounts)}"
    since, until = condition.span
    if since == BEGINNING:
        when = f"before {describe_instant(until + 1)}"
    else:
        when = f"at or after {describe_instant(since)}" if until == END else describe_range(since, until)
    if name == "visited":
        return f"{'no' if negated else 'some'} visit was {when}"
    return f"the {name} was {'not ' * negated}{when}"


def _describe_amount(type_: Type, value: str) -> str:
    amount, _ = span_of(type_, Operator.IS, (value,))
    return {Type.SIZE: exact_size, Type.DURATION: describe_duration}.get(type_, str)(amount)


def _quoted(value: str, type_: Type) -> str:
    plain = r"[\w./:-]+" if type_ is Type.TEXT else r"[\w.:+-]+(?: [\w.:+-]+)*"
    is_keyword = _JOINER.search(value) or _NEGATING.match(value) or _EQUAL_TO.match(value)
    if re.fullmatch(plain, value) and not is_keyword:
        return value
    return '"' + value.replace('"', '""') + '"'


def _words(pattern: str, symbols: str = "(?!)") -> re.Pattern[str]:
    spaced = pattern.replace(" ", r"[\s_-]+")
    return re.compile(rf"(?:{spaced})(?![^\s,()<>=!≠≤≥~:\"'“‘«])|{symbols}", re.IGNORECASE)


_FIELDS = {field: _words(field.spellings) for field in FIELDS.values()}
_OPERATORS = {
    Operator.AT_MOST: _words("at most|until|up to|on or before|less than or equal to", "<=|≤"),
    Operator.AT_LEAST: _words("at least|since|on or after|(?:more|greater) than or equal to", ">=|≥"),
    Operator.LESS: _words("(?:less|fewer|smaller|shorter|earlier)(?: than)?|under|below|before", "<"),
    Operator.MORE: _words("(?:more|greater|larger|bigger|longer|later)(?: than)?|over|above|after", ">"),
    Operator.BETWEEN: _words("between"),
    Operator.CONTAINS: _words("contains?|includes?|has", "~"),
    Operator.STARTS: _words("(?:starts?|begins?)(?: )?with"),
    Operator.ENDS: _words("ends?(?: )?with"),
    Operator.IS: _words("equals?(?: to)?|in|on|during", "==?|:"),
}
_SIGN, _BOUND = re.compile("[<>]=?|[≤≥]"), _words(BOUND_WORDS)
_BY_BOUND = {words: operator for operator, words in TESTS[Type.MOMENT].items()}
_WITHIN = _words("in|during|(?<=not\\svisited\\s)for")
_IS, _EQUAL_TO = _words("is|was|are"), _words("equal to")
_NOT, _ISNT = _words("not", "!(?!=)"), _words("(?:is|was)n['’]?t", "!=|<>|≠")
_NEGATING, _NO = _words("(?:does |do )?not|doesn['’]?t"), _words("no")
_HAS, _TAGGED = _words("has(?: an?)?"), _words("tagged(?: with| as)?")
_YES, _FALSE = _words("true|yes|1"), _words("false|no|0")
_AND = re.compile(r",?\s*(?:and\b|&&)|,(?!\s*(?:or\b|\|\|))", re.IGNORECASE)
_OR = re.compile(r",?\s*(?:or\b|\|\|)", re.IGNORECASE)
_OPEN, _CLOSE, _WORD = re.compile(r"\("), re.compile(r"\)"), re.compile(r"\w+|\S")
_QUOTED = re.compile(r"""\"((?:[^"]|"")*+)"|'((?:[^']|'')*+)'|“([^”]*)”|‘([^’]*)’|«\s?([^»]*?)\s?»""")
# A bare value runs to `and`, `or`, a comma or a closing parenthesis that is not its own.
_BARE = r"(?:(?!(?<!\S)(?:and|or|&&|\|\|)(?![^\s(]))(?:\([^\s()]*\)|[^,()]{}))+"
_BARE_TEXT = re.compile(_BARE.format(""), re.IGNORECASE)
_BARE_AMOUNT = re.compile(_BARE.format(r"|,(?=\s*\d)"), re.IGNORECASE)
_JOINER = re.compile(r"\b(?:and|or)\b", re.IGNORECASE)
_BETWEEN_WITHOUT_END = re.compile(r" between (?!.* and )", re.IGNORECASE)  # `visited yesterday between 2 and 3pm`
_RUN_ON = re.compile(
    rf"\s(?=(?:{'|'.join(FIELDS)})(?:\s*[<>=]|\s*!=|\s+(?:contains|is|after|before)\s))", re.IGNORECASE
)


class _Parser:
    """Recursive descent. `not` binds tightest, then `and` and the comma, then `or`."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._conditions = text, 0, 0

    def whole(self) -> Filter:
        if not self._text.strip():
            return EVERYTHING
        found = self._any(0)
        if self._here() < len(self._text):
            raise self._error("this “)” closes nothing." if self._sees(_CLOSE) else "expected “and” or “or”.")
        return found

    def _any(self, depth: int) -> Filter:
        parts = [self._all(depth)]
        while self._take(_OR):
            parts.append(self._all(depth))
        return joined("or", parts)

    def _all(self, depth: int) -> Filter:
        parts = [self._one(depth)]
        while not self._sees(_OR) and self._take(_AND):
            parts.append(self._one(depth))
        return joined("and", parts)

    def _one(self, depth: int) -> Filter:
        self._take(_IS)
        negated = False
        while self._take(_NOT):
            negated = not negated
        start = self._here()
        if not self._take(_OPEN):
            found = self._condition()
        elif depth == limits.FILTER_DEPTH:
            raise self._error(f"parentheses nest at most {limits.FILTER_DEPTH} deep.", start)
        else:
            found = self._any(depth + 1)
            if not self._take(_CLOSE):
                raise self._error(f"expected “and”, “or”, or a “)” for the “(” at column {start + 1}.")
        return negation(found) if negated else found

    def _condition(self) -> Filter:
        self._conditions += 1
        if self._conditions > limits.FILTER_TESTS:
            raise self._error(f"a filter has at most {limits.FILTER_TESTS} tests.")
        if self._take(_TAGGED):
            return self._presence(FIELDS["tag"])
        if self._take(_HAS):
            negated, found = self._take(_NO), self._presence(self._field())
        elif (field := self._field()).type is Type.FLAG:
            negated, found = self._flag_is_false(), Condition(field)
        else:
            negated, found = self._comparison(field)
        return Not(found) if negated else found

    def _presence(self, field: FilterField) -> Condition:
        """`has tag work`, `has a note`, `has changed`."""
        if field.type is Type.FLAG:
            return Condition(field)
        if field.type is not Type.TEXT:
            raise self._error(f"every page has {field.name}. Write a test, as in {field.name} > {field.type.value}.")
        if field.name == "tag" and self._sees(_BARE_TEXT):
            return Condition(field, Operator.IS, (self._value(field),))
        return Condition(field, Operator.CONTAINS, ("",))

    def _field(self) -> FilterField:
        for field, pattern in _FIELDS.items():
            if self._take(pattern):
                return field
        fields = f"The fields are {', '.join(FIELDS)}."
        if not (word := _WORD.match(self._text, self._here())):
            raise self._error(f"expected a field. {fields}")
        if close := difflib.get_close_matches(word[0].lower(), FIELDS, 1, 0.7):
            raise self._error(f"{word[0]!r} is not a field. Did you mean {close[0]}?")
        raise self._error(
            f"{word[0]!r} is not a field. Put quotes around text that holds “and”, “or” or a comma. {fields}"
        )

    def _flag_is_false(self) -> bool:
        is_compared = self._take(_IS) or self._take(_OPERATORS[Operator.IS])
        negated = self._take(_ISNT) or self._take(_NOT)
        if self._take(_FALSE):
            return not negated
        if not self._take(_YES) and (is_compared or negated):
            raise self._error("expected true or false.")
        return negated

    def _comparison(self, field: FilterField) -> tuple[bool, Condition]:
        isnt = self._take(_ISNT)
        is_implied = isnt or self._take(_IS)
        negated = isnt or self._take(_NEGATING)
        if is_implied and field.type is Type.TEXT:  # In `title is In Memoriam`, the text has begun.
            self._take(_EQUAL_TO)
            return negated, Condition(field, Operator.IS, (self._value(field),))
        bound_words = self._bound_words() if field.type is Type.MOMENT else None
        operator = Operator.IS if bound_words else self._operator(field, is_implied)
        start, values = self._here(), self._values(field, operator)
        try:
            if bound_words:
                bound, moment = bound_of(bound_words, values[0])
                operator, values = _BY_BOUND[bound or "in"], (moment,)
            if field.type is not Type.TEXT:
                span_of(field.type, operator, values)
        except BadInputError as error:
            raise self._error(str(error), start) from None
        return negated, Condition(field, operator, values)

    def _bound_words(self) -> str | None:
        """What they mean depends on the moment: `more than 30 days ago` is before it."""
        start = self._here()
        if self._take(_SIGN) or self._take(_BOUND):
            return re.sub(r"[\s_-]+", " ", self._text[start : self._at].lower())
        return "in" if self._take(_WITHIN) else None

    def _operator(self, field: FilterField, is_implied: bool) -> Operator:
        tests, start = TESTS[field.type], self._here()
        found = next((operator for operator, pattern in _OPERATORS.items() if self._take(pattern)), None)
        if found is not None and found in tests:
            return found
        if found is None and (is_implied or field.type is Type.MOMENT):
            return Operator.IS
        raise self._error(f"{field.name} takes one of these tests: {', '.join(tests.values())}.", start)

    def _values(self, field: FilterField, operator: Operator) -> tuple[str, ...]:
        first = self._value(field)
        if operator is Operator.BETWEEN:
            if not self._take(_AND):
                raise self._error("expected “and”, and the other end of the range.")
            return first, self._value(field)
        if field.type is Type.MOMENT and _BETWEEN_WITHOUT_END.search(first) and self._take(_AND):
            return (f"{first} and {self._value(field)}",)
        return (first,)

    def _value(self, field: FilterField) -> str:
        start = self._here()
        value = self._quoted_value() if self._text.startswith(tuple("\"'“‘«"), start) else self._bare_value(field)
        if "\0" in value:
            raise self._error("a value cannot hold a null character.", start)
        return value

    def _quoted_value(self) -> str:
        if not (found := _QUOTED.match(self._text, self._at)):
            raise self._error("this quote is never closed.")
        self._at, quote = found.end(), found[0][0]
        value = found[found.lastindex or 0]
        return value.replace(quote * 2, quote) if quote.isascii() else value

    def _bare_value(self, field: FilterField) -> str:
        if not (found := (_BARE_TEXT if field.type is Type.TEXT else _BARE_AMOUNT).match(self._text, self._at)):
            raise self._error(f"expected a value for {field.name}.")
        if run_on := _RUN_ON.search(found[0]):
            raise self._error(
                "expected “and” or “or”. If this is part of the text, put it in quotes.", self._at + run_on.end()
            )
        self._at = found.end()
        return " ".join(found[0].split())

    def _here(self) -> int:
        self._at = len(self._text) - len(self._text[self._at :].lstrip())
        return self._at

    def _sees(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._text, self._here()))

    def _take(self, pattern: re.Pattern[str]) -> bool:
        if found := pattern.match(self._text, self._here()):
            self._at = found.end()
        return bool(found)

    def _error(self, cause: str, at: int | None = None) -> FilterError:
        return FilterError(self._text, self._here() if at is None else at, cause)
