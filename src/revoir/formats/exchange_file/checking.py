"""Reading a whole exchange file before any of it is stored, so that a damaged one changes nothing."""

from revoir.archive.db.scratch import Scratch
from revoir.formats.exchange_file.parts import Budget, Parts, damaged
from revoir.formats.exchange_file.records import (
    BodyAt,
    DroppedTextRecord,
    ExchangeRecord,
    MarksRecord,
    Record,
    RenderingRecord,
    VisitRecord,
)
from revoir.model import limits
from revoir.model.annotations import clean_name
from revoir.model.errors import BadInputError, LimitError

# These are read whole. A character takes up to 4 bytes.
_SHOWN_BYTES = 4 * limits.RENDERING_CHARACTERS
_BODIES_AT_ONCE = 20_000


def check(parts: Parts, budget: Budget) -> None:
    bodies = _Bodies(parts, budget)
    has_visit = False
    for record in parts.records(budget.spend):
        has_visit = has_visit or isinstance(record, VisitRecord)
        if not has_visit and _belongs_to_visit(record):
            raise damaged("a record comes before its visit")
        if isinstance(record, MarksRecord):
            _check_tags(record)
        for body in _bodies_of(record):
            if body.size > _SHOWN_BYTES and not isinstance(record, ExchangeRecord):
                raise LimitError(f"it has a rendering or text of more than {_SHOWN_BYTES:,} bytes.")
            bodies.add(body)
    bodies.read_waiting()


class _Bodies:
    """Reads each distinct body once. They wait in batches, to be read in the order of their parts."""

    def __init__(self, parts: Parts, budget: Budget) -> None:
        self._parts, self._budget = parts, budget
        self._seen = Scratch()
        self._waiting: dict[BodyAt, None] = {}

    def add(self, body: BodyAt) -> None:
        if body in self._waiting or self._seen.get(key := repr(body).encode()):
            return
        self._budget.spend(body.size)
        self._seen.put(key, 1)
        self._waiting[body] = None
        if len(self._waiting) >= _BODIES_AT_ONCE:
            self.read_waiting()

    def read_waiting(self) -> None:
        for body in sorted(self._waiting, key=lambda body: body.part):
            for _ in self._parts.chunks(body):
                pass
        self._waiting.clear()


def _check_tags(marks: MarksRecord) -> None:
    try:
        for tag in marks.tags:
            clean_name(tag.lower())
    except BadInputError:
        raise damaged("a tag is empty or too long") from None


def _belongs_to_visit(record: Record) -> bool:
    if isinstance(record, ExchangeRecord):
        return record.role is not None
    return isinstance(record, RenderingRecord | DroppedTextRecord)


def _bodies_of(record: Record) -> list[BodyAt]:
    if isinstance(record, RenderingRecord):
        return [record.body, *filter(None, [record.thumbnail])]
    return [record.body] if isinstance(record, ExchangeRecord | DroppedTextRecord) and record.body else []
