"""What the tables of pages and of sites share: a filter, an order and a place, all kept in the address."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Generic, Self, TypeVar
from urllib.parse import urlencode

from aiohttp import web

from revoir.api.pages.finding import PageFinder, Screenful
from revoir.model.errors import BadInputError
from revoir.model.query.filters import Filter, parse_filter

ROWS = 50
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Listing(Generic[_Row]):
    path: str
    text: str
    where: Filter | None  # None if the text has a `problem`.
    problem: BadInputError | None
    sort: str
    reverse: bool
    found: Screenful[_Row]

    @classmethod
    def asked(
        cls, request: web.Request, table: Callable[..., Screenful[_Row]], sorts: Collection[str], usual: str
    ) -> Self:
        query = request.query
        text, sort, start = query.get("where", ""), query.get("sort") or usual, query.get("start", "0")
        if not (start.isascii() and start.isdigit() and len(start) < 19):
            raise BadInputError("“start” must be the number of rows to skip.")
        if sort not in sorts:
            raise BadInputError(f"“sort” must be one of {', '.join(sorts)}.")
        reverse = bool(query.get("reverse"))
        try:
            where = parse_filter(text)
        except BadInputError as error:
            return cls(request.path, text, None, error, sort, reverse, Screenful([]))
        found = table(where, sort, reverse, ROWS, int(start), "wait" in query)
        return cls(request.path, text, where, None, sort, reverse, found)

    @property
    def descending(self) -> bool:
        return PageFinder.descends(self.sort, self.reverse)

    def address(self, **changes: object) -> str:
        return table_address(self.path, **{"where": self.text, "sort": self.sort, "reverse": self.reverse} | changes)

    def sorted_by(self, sort: str) -> str:
        return self.address(sort=sort, reverse=sort == self.sort and not self.reverse)


def table_address(path: str, **query: object) -> str:
    given = {name: 1 if value is True else value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path
