"""What the tables of pages and of sites share: a filter, an order and a place, all kept in the address."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.archive import Archive
from revoir.archive.read.pages import TEXT_SORTS
from revoir.changes.counts import SECONDS_TO_COUNT, VersionCounter
from revoir.changes.verdicts import with_verdicts
from revoir.model.errors import BadInputError
from revoir.model.query.filters import Filter, fields_in, parse_filter

ROWS = 50
_SECONDS_TO_COMPARE = 2


@dataclass(frozen=True)
class Listing:
    path: str
    text: str
    where: Filter | None  # None if the text has a `problem`.
    problem: BadInputError | None
    sort: str
    reverse: bool
    start: int
    uncompared: int  # Pages that a filter on `changed` or `versions` leaves out for now.

    @classmethod
    def asked(cls, request: web.Request, archive: Archive, sorts: Collection[str], usual: str) -> Self:
        query = request.query
        text, sort, start = query.get("where", ""), query.get("sort") or usual, query.get("start", "0")
        if not (start.isascii() and start.isdigit() and len(start) < 19):
            raise BadInputError("“start” must be the number of rows to skip.")
        if sort not in sorts:
            raise BadInputError(f"“sort” must be one of {', '.join(sorts)}.")
        where, problem, uncompared = None, None, 0
        try:
            asked = parse_filter(text)
            usual_seconds = _SECONDS_TO_COMPARE if "changed" in fields_in(asked) else SECONDS_TO_COUNT
            seconds = math.inf if "wait" in query else usual_seconds
            if sort == "versions":
                VersionCounter(archive, seconds).compare()
            where, uncompared = with_verdicts(archive, asked, seconds)
        except BadInputError as error:
            problem = error
        return cls(request.path, text, where, problem, sort, bool(query.get("reverse")), int(start), uncompared)

    @property
    def descending(self) -> bool:
        return (self.sort not in TEXT_SORTS) != self.reverse

    def offset(self, total: int) -> int:
        """Past the end, as after the last rows stopped matching, the last screen is shown."""
        return self.start if self.start < total else max(total - 1, 0) // ROWS * ROWS

    def address(self, **changes: object) -> str:
        return table_address(self.path, **{"where": self.text, "sort": self.sort, "reverse": self.reverse} | changes)

    def sorted_by(self, sort: str) -> str:
        return self.address(sort=sort, reverse=sort == self.sort and not self.reverse)


def table_address(path: str, **query: object) -> str:
    given = {name: 1 if value is True else value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path
