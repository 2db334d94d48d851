"""Filters as SQL on the table `pages`. What the user typed is only ever a bound value."""

import json
from urllib.parse import unquote

import apsw

from revoir.archive.write.counting import ALL_VERSIONS, IS_VISIT
from revoir.model.addresses.urls import site_of, typed_url
from revoir.model.annotations import bare_tag
from revoir.model.errors import BadInputError
from revoir.model.gaps import Gap
from revoir.model.query.filter_fields import Operator, Type
from revoir.model.query.filters import Condition, Filter, FilterGroup, Not
from revoir.model.text import caseless

_PROBLEM = "coalesce(iif(error IS NULL, NULL, gap_sentence(error)), iif(status >= 400, 'HTTP ' || status, NULL))"
_FLAGS = {
    "pinned": "id IN (SELECT page_id FROM pins)",
    "valid": f"{_PROBLEM} IS NULL",
    "content": f"versions > 0 OR {_PROBLEM} NOT NULL",
}
_COLUMNS = {
    "dwell_seconds": "dwell_ms",
    "note": "text",
    "visited": "started",
    "problem": _PROBLEM,
    "versions": ALL_VERSIONS,
}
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


class Where:
    """`sql` is never NULL for a page, so a filter and its negation divide the pages between them.

    The exception is a page that is not compared yet. It passes neither a test of `changed` or `versions`, nor its
    negation.
    """

    def __init__(self, where: Filter) -> None:
        self.bindings: list[int | str] = []
        self.sql = self._filter(where)

    def _filter(self, where: Filter, negated: bool = False) -> str:
        match where:
            case Not(part):
                return f"NOT ({self._filter(part, not negated)})"
            case FilterGroup(joiner, parts):
                tests = (f"({self._filter(part, negated)})" for part in parts)
                return (" OR " if joiner == "or" else " AND ").join(tests) or "1"
            case Condition() if where.uncounted:
                is_uncounted = f"id IN (SELECT value FROM json_each({self._bound(json.dumps(where.uncounted))}))"
                return f"iif({is_uncounted}, {negated}, {self._condition(where)})"
            case Condition():
                return self._changed(where, negated) if where.field.name == "changed" else self._condition(where)

    def _changed(self, condition: Condition, negated: bool) -> str:
        """Under a negation, it also holds for the pages that may have changed."""
        page_ids = [page_id for page_id, has_changed in condition.verdicts if has_changed != negated]
        known = f"""id IN (SELECT page_id FROM page_changes WHERE has_changed != {negated}
            UNION ALL SELECT value FROM json_each({self._bound(json.dumps(page_ids))}))"""
        return f"max(visits, versions) > 1 AND NOT {known}" if negated else known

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
