"""Asks the live web for pictures that a stored page names, which may be any addresses at all."""

from collections import Counter
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.read.fenced import fence_around
from revoir.consistency.pages.fetching import Fetcher, FetchError
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import host_of, port_of
from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import media_type
from revoir.model.redaction.stand_ins import has_stand_in
from revoir.model.stored import StoredVisit
from revoir.model.values import Kind, Visit
from revoir.record.recorder import Recorder

_ACCEPTED = "image/avif,image/webp,image/*,*/*;q=0.8"
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream")
_FAILURES_OF_A_SERVER = 3  # In a row, after which it is taken to be down.


class PictureFetcher:
    """For one visit. Of private addresses it asks only the page's own server, and not that if a file named it."""

    def __init__(self, user: User, recorder: Recorder, archive: Archive, visit: StoredVisit) -> None:
        self._recorder = recorder
        self._visit = Visit(visit.url, visit.started, visit.via, uid=visit.uid)
        self._asked = 0
        self._failures: Counter[tuple[str, int]] = Counter()
        own = None if fence_around(archive, visit).is_imported else _server(visit.url)
        self._fetcher = Fetcher(0, accept=_ACCEPTED, home=user.home, may_be_private=lambda url: _server(url) == own)

    def close(self) -> None:
        self._fetcher.close()

    def add(self, url: str) -> str | None:
        """Gives the problem, if it could not."""
        if self._asked >= limits.PICTURES_FETCHED:
            return f"{url} is past the limit of {limits.PICTURES_FETCHED} at a time for one page."
        if self._failures[_server(url)] >= _FAILURES_OF_A_SERVER:
            return f"{url} was not asked for, since those before it failed."
        if not self._may_ask(url):
            return f"{url} was not asked for, since recording is paused or leaves it out."
        self._asked += 1
        try:
            fetched = self._fetcher.get(url, self._may_ask)
        except FetchError as error:
            self._failures[_server(url)] += 1
            return str(error)
        del self._failures[_server(url)]
        answer, named = fetched.answer, media_type(fetched.content_type)
        if answer.status != 200 or not (answer.body and answer.body.size) or not _may_be_picture(named):
            return f"{url} gave {fetched.problem or 'no picture'}."
        if not self._may_ask(url):
            return f"{url} was not kept, since recording is paused or leaves it out."
        for exchange in (*fetched.redirects, answer):
            self._recorder.exchange(replace(exchange, kind=Kind.IMAGE, error=Gap(Cause.FETCHED_LATER)), self._visit)
        return None

    def _may_ask(self, url: str) -> bool:
        return self._recorder.allows(url, self._visit) and not has_stand_in(url)


def _server(url: str) -> tuple[str, int]:
    return host_of(url), port_of(url)


def _may_be_picture(named: str) -> bool:
    return named in _UNTYPED or named.startswith("image/")
