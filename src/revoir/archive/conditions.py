"""Filters as SQL on the table `pages`. What the user typed is only ever a bound value."""

from typing import Any
from urllib.parse import unquote

import apsw
import zstandard

from revoir.archive.counting import IS_VISIT
from revoir.model.annotations import bare_tag
from revoir.model.errors import BadInputError
from revoir.model.filter_fields import Operator, Type
from revoir.model.filters import Condition, Filter, Group, Not
from revoir.model.gaps import Gap
from revoir.model.text import caseless
from revoir.model.urls import site_of, typed_url

_PROBLEM = "coalesce(iif(error IS NULL, NULL, gap_sentence(error)), iif(status >= 400, 'HTTP ' || status, NULL))"
# A visit's text is that of its last rendering, else its source. One that is not indexed yet counts as new text.
_CHANGED = """versions > 1 AND EXISTS (
    SELECT 1 FROM (
        SELECT *, lag(version_id) OVER earlier AS old_version, lag(text_id) OVER earlier AS old_text,
            lag(started) OVER earlier AS old_started
        FROM (SELECT visits.id AS visit, version_id, started, (
                SELECT text_id FROM appearances WHERE visit_id = visits.id AND place > 0
                ORDER BY place DESC, place_id DESC LIMIT 1) AS text_id
            FROM visits WHERE page_id = pages.id AND version_id IS NOT NULL)
        WINDOW earlier AS (ORDER BY started, visit))
    WHERE CASE WHEN old_version IS NULL OR old_version = version_id OR old_text = text_id THEN 0 ELSE NOT reads_alike(
        (SELECT data FROM texts WHERE id = old_text), (SELECT data FROM texts WHERE id = text_id), old_started, started)
    END)"""
_FLAGS = {
    "pinned": "id IN (SELECT page_id FROM pins)",
    "valid": f"{_PROBLEM} IS NULL",
    "content": f"versions > 0 OR {_PROBLEM} NOT NULL",
    "changed": _CHANGED,
}
_COLUMNS = {"dwell_seconds": "dwell_ms", "note": "text", "visited": "started", "problem": _PROBLEM}
_OTHER_TABLES = {"note": "notes", "tag": "tags", "visited": f"(SELECT * FROM visits WHERE {IS_VISIT})"}
_BY_PROVENANCE = "id IN (SELECT page_id FROM visits WHERE provenance_id IN (SELECT id FROM provenances WHERE {}))"
_TEXT_TESTS = {
    Operator.CONTAINS: "instr({text}, {value}) > 0",
    Operator.STARTS: "instr({text}, {value}) = 1",
    Operator.ENDS: "substr({text}, -length({value}), length({value})) = {value}",
    Operator.IS: "{text} = {value}",
}
_WITHOUT_SCHEME = "substr(url, instr(url, '://') + 3)"


def add_functions(connection: apsw.Connection) -> None:
    connection.create_scalar_function(
        "caseless", lambda *texts: texts[0] and caseless(str(texts[0])), 1, deterministic=True
    )
    connection.create_scalar_function("unquote", lambda *urls: unquote(str(urls[0])), 1, deterministic=True)
    connection.create_scalar_function(
        "gap_sentence", lambda *codes: str(Gap.from_code(str(codes[0]))), 1, deterministic=True
    )
    connection.create_scalar_function("reads_alike", _reads_alike, 4, deterministic=True)


def _reads_alike(*values: Any) -> bool:
    """Takes two of the search index's texts, then when each was seen."""
    from revoir.model.clocks import only_clocks_differ  # Slow to import, and few filters need it.

    if None in values:
        return False
    try:
        old, new = (zstandard.decompress(data).decode() for data in values[:2])
    except (zstandard.ZstdError, UnicodeDecodeError):  # For `revoir verify` to report.
        return False
    return only_clocks_differ(old, new, *values[2:])


class Where:
    """`sql` is never NULL for a page, so a filter and its negation divide the pages between them."""

    def __init__(self, where: Filter) -> None:
        self.bindings: list[int | str] = []
        self.sql = self._filter(where)

    def _filter(self, where: Filter) -> str:
        match where:
            case Not(part):
                return f"NOT ({self._filter(part)})"
            case Group(joiner, parts):
                return (" OR " if joiner == "or" else " AND ").join(f"({self._filter(part)})" for part in parts) or "1"
            case Condition():
                return self._condition(where)

    def _condition(self, condition: Condition) -> str:
        name = condition.field.name
        if condition.field.type is Type.FLAG:
            return _FLAGS[name]
        test = self._text if condition.field.type is Type.TEXT else self._amount
        sql = test(_COLUMNS.get(name, name), condition)
        if name in ("person", "machine"):
            return _BY_PROVENANCE.format(sql)
        if name in _OTHER_TABLES:
            return f"id IN (SELECT page_id FROM {_OTHER_TABLES[name]} WHERE {sql})"
        return f"coalesce({sql}, 0)" if name == "problem" else sql

    def _amount(self, column: str, condition: Condition) -> str:
        least, greatest = condition.span
        return f"{column} BETWEEN {self._bound(least)} AND {self._bound(greatest)}"

    def _text(self, column: str, condition: Condition) -> str:
        operator, [value] = condition.operator, condition.values
        if column == "site" and operator is Operator.IS:
            return f"site = {self._bound(_site(value))}"
        if column == "url" and operator is Operator.IS and "/" not in value.replace("://", "", 1):
            value += "/"  # A site's first page is always stored with its slash.
        bound = self._bound(caseless(bare_tag(value) if column == "tag" else value))

        def test(text: str) -> str:
            # Calling Python for each row is slow, and ASCII has no need of it.
            folded = f"iif(length({text}) = octet_length({text}), lower({text}), caseless({text}))"
            return _TEXT_TESTS[operator].format(text=folded, value=bound)

        if column != "url":
            return test(column)
        # As the address bar shows it too: with its escapes decoded, and without its scheme.
        texts = ["url", _WITHOUT_SCHEME] if operator in (Operator.IS, Operator.STARTS) else ["url"]
        return " OR ".join(f"{test(text)} OR (instr(url, '%') AND {test(f'unquote({text})')})" for text in texts)

    def _bound(self, value: int | str) -> str:
        self.bindings.append(value)
        return f"?{len(self.bindings)}"


def _site(text: str) -> str:
    try:
        return site_of(typed_url(text))
    except BadInputError:
        return text
