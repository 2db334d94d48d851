"""What the library's topics share: the open archive, reading what a user types, and results as JSON."""

import json
from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, cast

import msgspec

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.addresses.commands import Verb, parse_command
from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import END, LATEST, Clock, Moment, from_datetime, rfc3339
from revoir.model.moments.parsing import parse_moment
from revoir.model.query.filters import EVERYTHING, Filter, fields_in, parse_filter
from revoir.model.text import counted

When = str | datetime | None
_Details = TypeVar("_Details")


class Detailed(msgspec.Struct, Generic[_Details], frozen=True, dict=True):
    """A result that keeps what it was made from, for views that show more than its JSON. That may change shape."""

    @property
    def details(self) -> _Details:
        return cast(_Details, vars(self)["_details"])

    def with_details(self, details: _Details) -> Self:
        vars(self)["_details"] = details
        return self


class Topic:
    """Usable from any thread. The archive is opened when it is first read; whatever writes asks the service.

    `on_remark` is given each sentence that a command would print beside its result, such as that pages were left out.
    """

    def __init__(self, user: User, on_remark: Callable[[str], None] = lambda _: None) -> None:
        self.user = user
        self._remark = on_remark

    @cached_property
    def _archive(self) -> Archive:
        return Archive.read(self.user.archive_path)

    @property
    def is_encrypted(self) -> bool:
        """Whether the archive has a passphrase. Asking needs none."""
        from revoir.archive.crypto.encryption import is_encrypted  # Slow to import.

        return is_encrypted(self.user.archive_path)

    def remarking(self, on_remark: Callable[[str], None]) -> Self:
        """The same open archive, for one caller who wants their own remarks. It is not to be closed."""
        twin = copy(self)
        twin._archive, twin._remark = self._archive, on_remark
        return twin

    def close(self) -> None:
        if archive := vars(self).pop("_archive", None):
            archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _filter(self, where: str | None) -> Filter:
        """Ready to select by: any pages that it needs compared have been. Only None selects every page."""
        if where is None:
            return EVERYTHING
        if (parsed := parse_filter(where)) == EVERYTHING:
            raise BadInputError("the filter is empty. Write it like 'url contains 2003'.")
        if {"changed", "versions"} & fields_in(parsed):
            from revoir.changes.verdicts import with_verdicts  # Slow to import, and seldom needed.

            parsed, left = with_verdicts(self._archive, parsed)
            if left:
                cause = "The archive is locked, full or damaged; `revoir verify` finds damage."
                self._remark(f"Left out {counted(left, 'page')} that could not be compared. {cause}")
        return parsed

    def _page_id(self, page: str | int) -> int:
        """The page with this very URL, also if it has since come to redirect; else the page that the URL opens."""
        from revoir.replay.absent import required_page  # Slow to import.
        from revoir.replay.resolver import Resolver

        if isinstance(page, int):
            return self._archive.pages.required(page).id
        url = page_url(typed_url(page))
        own = next((one.id for one in self._archive.pages.spellings(url) if one.url == url), None)
        return own or required_page(Resolver(self._archive), url, LATEST).page_id

    def _addressed(self, url: str, at: When = None, clock: str = "seen") -> tuple[str, Moment]:
        """The URL and the moment that are meant, which may also be spelled `#date=19961102#example.org`."""
        moment = moment_of(at, clock)
        if (command := parse_command(url, moment.clock)) is None:
            return typed_url(url), moment
        from revoir.replay.snapshots import snapshot_for

        if moment.until != END:
            raise BadInputError(f"give either #{command.verb}# or --at, not both.")
        moment = LATEST if command.verb in (Verb.CURRENT, Verb.LAST) else snapshot_for(self._archive, command).moment
        if command.url is None:
            raise BadInputError("a URL must follow the command, as in #date=19961102#example.org.")
        return command.url, moment


def moment_of(at: When, clock: str = "seen") -> Moment:
    """None is the latest. A datetime with no zone is in local time."""
    if clock not in tuple(Clock):
        raise BadInputError(f"the clock is {' or '.join(Clock)}.")
    if isinstance(at, str):
        return parse_moment(at, Clock(clock))
    return Moment(END if at is None else from_datetime(at), clock=Clock(clock))


def past_or_live(at: When, clock: str) -> Moment | None:
    """For what is fetched live unless a moment is given."""
    return None if at is None else moment_of(at, clock)


def check_paging(limit: int | None, offset: int = 0) -> None:
    if not all(0 <= number <= END for number in (limit or 0, offset)):
        raise BadInputError(f"a limit and an offset must be between 0 and {END}.")


def json_text(result: object, indent: int | None = None) -> str:
    """A result of the library as `--json` and the JSON API both print it. Times are in UTC, with six decimals."""
    return json.dumps(msgspec.to_builtins(result, builtin_types=(datetime,)), indent=indent, default=rfc3339)


def as_json(result: object) -> Any:
    """The same as plain values."""
    return json.loads(json_text(result))
