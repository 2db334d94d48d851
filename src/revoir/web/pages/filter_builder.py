"""The filter builder: a filter as rows of field, test and value, and back."""

from collections.abc import Iterable
from typing import NamedTuple

from revoir.model.errors import BadInputError
from revoir.model.query.filter_fields import FIELDS, TESTS, FilterField, Operator, Type
from revoir.model.query.filters import EVERYTHING, Condition, Filter, FilterGroup, Not, joined

_NEGATABLE = (Operator.CONTAINS, Operator.STARTS, Operator.ENDS, Operator.IS, Operator.BETWEEN)


class BuilderRow(NamedTuple):
    field: str = "url"
    test: str = "contains"
    value: str = ""
    other: str = ""  # The far end of `between`.


class Builder(NamedTuple):
    """`rest` is the part of the filter that rows cannot show. It is joined to them unchanged."""

    joiner: str
    rows: list[BuilderRow]
    rest: str


def tests_of(field: FilterField) -> dict[str, tuple[Operator, bool]]:
    """The tests that a field offers, each as an operator and whether it is negated."""
    choices = [(operator, False) for operator in TESTS[field.type]]
    choices += [(operator, True) for operator, _ in choices if operator in _NEGATABLE]
    return {_label(Condition(field, operator), negated): (operator, negated) for operator, negated in choices}


def builder_for(where: Filter) -> Builder:
    group = where if isinstance(where, FilterGroup) else FilterGroup("and", (where,))
    rows = [(part, _row(part)) for part in group.parts]
    rest = joined(group.joiner, (part for part, row in rows if row is None))
    return Builder(group.joiner, [row for _, row in rows if row], str(rest))


def expression(joiner: str, rows: Iterable[BuilderRow], rest: Filter = EVERYTHING) -> str:
    """Rows that were left empty are passed over. Values are checked when the expression is parsed."""
    if joiner not in ("and", "or"):
        raise BadInputError("tests are joined by “and” or “or”.")
    parts = [*([] if rest == EVERYTHING else [rest]), *filter(None, map(_part, rows))]
    return str(joined(joiner, parts))


def _label(condition: Condition, negated: bool) -> str:
    return ("no" if negated else "yes") if condition.field.type is Type.FLAG else condition.test(negated)


def _row(part: Filter) -> BuilderRow | None:
    condition = part.part if isinstance(part, Not) else part
    if not isinstance(condition, Condition) or not all(value.isprintable() and value for value in condition.values):
        return None
    label = _label(condition, isinstance(part, Not))
    return BuilderRow(condition.field.name, label, *condition.values) if label in tests_of(condition.field) else None


def _part(row: BuilderRow) -> Filter | None:
    field = FIELDS.get(row.field)
    if field is None or row.test not in tests_of(field):
        raise BadInputError(f"there is no test “{row.field} {row.test}”.")
    operator, negated = tests_of(field)[row.test]
    values = (row.value, row.other)[: 0 if field.type is Type.FLAG else 2 if operator is Operator.BETWEEN else 1]
    if values and not any(values):
        return None
    condition = Condition(field, operator, values)
    return Not(condition) if negated else condition
