"""Reading one page: its bytes, its text, and all that is known of its visits."""

import math
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Self

import msgspec

from revoir.api.base import Topic, When, moment_of
from revoir.api.pages.finding import ListedPage, listed_page
from revoir.archive.read.failures import VisitFailure
from revoir.changes.counts import VersionCounter
from revoir.model.addresses.commands import Command, Verb, parse_command, spell
from revoir.model.addresses.urls import page_url, without_fragment
from revoir.model.errors import NotStoredError
from revoir.model.gaps import is_withheld
from revoir.model.moments import LATEST, Clock, Moment, exact_stamp, local_time, to_datetime
from revoir.model.outcomes import Outcome
from revoir.model.stored import Component, LaterRendering, StoredRendering, StoredVisit
from revoir.model.text import printable
from revoir.model.values import Kind, Request, Role, Via, Window
from revoir.replay.absent import required_page
from revoir.replay.content import content_of
from revoir.replay.resolver import Resolver
from revoir.replay.snapshots import times_of
from revoir.replay.states import doubt_about, made_later


class FailedVisit(msgspec.Struct, frozen=True):
    """For a redirect, `visit` is the one that it ended in, if that was recorded."""

    at: datetime
    visit: int | None
    kind: Outcome
    problem: str

    @classmethod
    def of(cls, failure: VisitFailure) -> Self:
        return cls(to_datetime(failure.time), failure.visit_id, failure.outcome, failure.cause)

    @property
    def sentence(self) -> str:
        return f"A later visit, on {local_time(self.at)}, failed: {self.problem}."


class ShownVersion(msgspec.Struct, frozen=True):
    id: int
    first_visit: datetime
    last_visit: datetime
    visits: int


class LeadingVisit(msgspec.Struct, frozen=True):
    id: int
    url: str


class ShownVisit(msgspec.Struct, frozen=True):
    id: int
    version: int | None
    start: datetime
    dwell_seconds: float
    window: Window | None
    led_by: LeadingVisit | None
    via: Via
    failure: str | None
    person: str
    machine: str


class ShownComponent(msgspec.Struct, frozen=True):
    """One request of a visit, and its response. With an `error` it is a gap."""

    url: str
    method: str
    kind: Kind
    role: Role
    seen: datetime
    published: datetime
    status: int | None
    error: str | None
    cause: str | None
    valid: bool
    redacted: bool
    content_type: str | None
    size: int | None
    sha256: str | None


class ShownRendering(msgspec.Struct, frozen=True):
    taken: datetime


class ShownPage(ListedPage, frozen=True):
    """The fields from `later_failure` on are about the visit whose id is `shown_visit`."""

    visits: list[ShownVisit]  # type: ignore[assignment]
    versions: list[ShownVersion]  # type: ignore[assignment]
    crawls: list[ShownVisit]
    shown_visit: int
    later_failure: FailedVisit | None
    components: list[ShownComponent]
    redacted: bool
    gaps: list[ShownComponent]
    renderings: list[ShownRendering]
    dropped_text: list[str]
    dropped_text_gaps: list[str]


class PageReader(Topic):
    """`at` chooses what was current at that moment; without it, the latest copy is meant."""

    def body(self, url: str, *, at: When = None, clock: str = "seen", rendered: bool = False) -> bytes:
        """The stored body of any URL. With `rendered`, the page as it was seen, as UTF-8 HTML."""
        return b"".join(self.stream(url, at=at, clock=clock, rendered=rendered))

    def stream(self, url: str, *, at: When = None, clock: str = "seen", rendered: bool = False) -> Iterator[bytes]:
        """As `body`, in pieces. `#index#URL` and `#search=WORD#` give addresses, one to a line."""
        if (command := parse_command(url)) and command.verb in (Verb.INDEX, Verb.SEARCH):
            return iter([self._listing(command, moment_of(at, clock).clock)])
        if not rendered:
            return iter(self._source(*self._addressed(url, at, clock)))
        visit, rendering, doubt = self._shown(url, at, clock)
        if not rendering:
            shortfall = self._archive.later_renderings.shortfall(visit.id)
            hint = f"running its scripts was tried, but {shortfall}" if shortfall else "`revoir render` may make one"
            cause = doubt or f"that visit to {visit.url} has no rendering; {hint}."
            raise NotStoredError(f"{cause} Leave out --rendered for its source.")
        if doubt:
            self._remark(doubt)
        return iter(self._archive.bodies.stream(rendering.body.id))

    def text(self, url: str, *, at: When = None, clock: str = "seen") -> str:
        """The text in the page's rendering at that moment, or in its source if it has none, one block to a line.

        The title, markup, scripts and styles are left out. Text that the page held but hid, as by a style sheet, is
        included. Text that it had removed by then is not. A form feed parts the pages of a PDF.
        """
        from revoir.search.text import UTF8_HTML, required_text, source_bytes  # Slow to import.

        visit, rendering, doubt = self._shown(url, at, clock)
        if doubt:
            self._remark(doubt)
        if rendering:
            return required_text(self._archive.bodies.read(rendering.body.id), UTF8_HTML)
        source = Resolver(self._archive).source(visit)
        if not (source and source.body):
            raise _no_content(visit.url)
        return required_text(source_bytes(self._archive, source), source.content_type)

    def show(self, url: str, *, at: When = None, clock: str = "seen") -> ShownPage:
        """A page's versions and visits, and the components and gaps of one visit."""
        archive, resolver = self._archive, Resolver(self._archive)
        with archive.snapshot():
            shown = required_page(resolver, *self._addressed(url, at, clock))
            [page] = VersionCounter(archive, math.inf).counted([archive.pages.required(shown.page_id)])
            visits = list(map(self._visit, archive.visits.of_page(page.id)))
            components = list(map(_component, archive.visits.components(shown.id)))
            failure, dropped = resolver.later_failure(shown), archive.visits.dropped_text(shown.id)
            listed = msgspec.structs.asdict(listed_page(page, archive.annotations.of(page.id)))
            listed["visits"] = [visit for visit in visits if visit.via.is_visit]
            listed["versions"] = [
                ShownVersion(one.id, to_datetime(one.first_visit), to_datetime(one.last_visit), one.visits)
                for one in archive.pages.versions(page.id)
            ]
            return ShownPage(
                **listed,
                crawls=[visit for visit in visits if not visit.via.is_visit],
                shown_visit=shown.id,
                later_failure=FailedVisit.of(failure) if failure else None,
                components=components,
                redacted=any(component.redacted for component in components),
                gaps=[component for component in components if component.error],
                renderings=[ShownRendering(to_datetime(one.taken)) for one in archive.visits.renderings(shown.id)],
                dropped_text=[line for one in dropped for line in one.lines],
                dropped_text_gaps=[gap for one in dropped for gap in one.gaps],
            ).with_details(page)

    def thumbnail(self, page_id: int) -> bytes:
        """A JPEG of the page's latest copy."""
        if (body_id := self._archive.pages.required(page_id).thumbnail_id) is None:
            raise NotStoredError("The page has no thumbnail.")
        return self._archive.bodies.read(body_id)

    def own_copy(self, page_id: int) -> int | str:
        """What opens this page: its URL, or the id of its latest copy if the URL has since come to redirect."""
        url = self._archive.pages.required(page_id).url
        latest = Resolver(self._archive).page(url, LATEST)
        own = self._archive.visits.as_of(page_id, LATEST, copies_only=True)
        return own.id if own and (latest is None or latest.page_id != page_id) else url

    def _visit(self, visit: StoredVisit) -> ShownVisit:
        visits = self._archive.visits
        leader, made = visits.get(visit.led_by) if visit.led_by else None, visits.provenance(visit.id)
        return ShownVisit(
            id=visit.id,
            version=visit.version_id,
            start=to_datetime(visit.started),
            dwell_seconds=visit.dwell_seconds,
            window=visit.window,
            led_by=LeadingVisit(leader.id, leader.url) if leader else None,
            via=visit.via,
            failure=Resolver(self._archive).cause_of_failure(visit),
            person=made.person,
            machine=made.machine,
        )

    def _listing(self, command: Command, clock: Clock) -> bytes:
        if command.verb is Verb.INDEX and command.url:
            times = times_of(self._archive, command.url, clock, sys.maxsize)
            lines = [spell(f"date={exact_stamp(time.settled)}", time.exchange.url) for time in times]
        else:
            from revoir.search.results import find_pages

            lines = [spell("last", page.url) for page in find_pages(self._archive, command.keys, sys.maxsize, math.inf)]
        if not lines:
            raise NotStoredError("nothing stored matches.")
        return "".join(f"{printable(line)}\n" for line in lines).encode()

    def _shown(self, address: str, at: When, clock: str) -> tuple[StoredVisit, StoredRendering | None, str | None]:
        """With any doubt that the rendering is what the screen held at that moment."""
        resolver, (url, moment) = Resolver(self._archive), self._addressed(address, at, clock)
        visit = required_page(resolver, url, moment)
        self._tell_of_failure(visit, moment)
        if (command := parse_command(address)) and command.verb is Verb.FIRST:  # It names a visit, not an instant.
            moment = LATEST
        if isinstance(rendering := resolver.best_rendering(visit, moment), LaterRendering):
            return visit, rendering, made_later(rendering)
        return visit, rendering, doubt_about(self._archive.visits.states, visit, moment)

    def _source(self, url: str, moment: Moment) -> Iterable[bytes]:
        resolver = Resolver(self._archive)
        is_route = page_url(url) != without_fragment(url)
        found = None if is_route else resolver.follow(Request(url), moment)
        exchange = found.exchange if found else resolver.source(required_page(resolver, url, moment))
        if exchange is None:
            raise _no_content(url)
        content = content_of(self._archive, exchange)
        if content is None:
            is_shown = is_withheld(exchange.error) and exchange.kind is Kind.DOCUMENT
            hint = " `revoir cat --rendered` gives the page as you saw it." if is_shown else ""
            raise NotStoredError(f"{url} has no stored body: {exchange.error}.{hint}")
        if exchange.problem:
            self._remark(f"This answer is not valid: {exchange.problem}")
        if gap := resolver.later_gap(exchange, moment):
            self._remark(f"This is the answer of {local_time(exchange.seen)}; a later one is a gap: {gap.error}")
        elif not exchange.problem and exchange.kind is Kind.DOCUMENT and (visit := resolver.page(url, moment)):
            self._tell_of_failure(visit, moment)
        return content.stream()

    def _tell_of_failure(self, visit: StoredVisit, moment: Moment) -> None:
        resolver = Resolver(self._archive)
        if failure := resolver.later_failure(visit, moment):
            self._remark(f"This is the copy of {local_time(visit.started)}. {FailedVisit.of(failure).sentence}")
        elif cause := resolver.cause_of_failure(visit):
            self._remark(f"This visit failed: {cause}")


def _no_content(url: str) -> NotStoredError:
    return NotStoredError(f"{url} was visited, but has no content. `revoir save` fetches it as it is today.")


def _component(component: Component) -> ShownComponent:
    one, error, body = component.exchange, component.exchange.error, component.exchange.body
    return ShownComponent(
        url=one.url,
        method=one.method,
        kind=one.kind,
        role=component.role,
        seen=to_datetime(one.seen),
        published=to_datetime(one.published),
        status=one.status,
        error=str(error) if error else None,
        cause=error.cause if error else None,
        valid=one.problem is None,
        redacted=one.redacted,
        content_type=one.content_type,
        size=body.size if body else None,
        sha256=body.sha256.hex() if body else None,
    )
