"""Snapshots: the one that a command names, a URL's times, and the answer to a request within one."""

from dataclasses import dataclass, replace

from revoir.archive.archive import Archive
from revoir.archive.read.stored_urls import stored_urls
from revoir.model.addresses.commands import Command, Snapshot, Verb
from revoir.model.addresses.urls import without_fragment
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.gaps import is_withheld
from revoir.model.moments import END, LATEST, SECOND, Clock, Moment
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind, Request, Role
from revoir.replay.resolver import Resolution, Resolver

_LOADING = 10 * SECOND
_REPEATS = 20


@dataclass(frozen=True, slots=True)
class Time:
    """One row of a URL's index. The snapshot at `settled` holds what was seen then, components included."""

    exchange: StoredExchange
    settled: int


def snapshot_for(archive: Archive, command: Command) -> Snapshot:
    if command.moment:
        return Snapshot(command.moment)
    if command.verb not in (Verb.FIRST, Verb.LAST) or not command.url:
        raise BadInputError(f"#{command.verb}# names no moment. Use #date=D#, #first# or #last#.")
    resolver, url, is_first = Resolver(archive), command.url, command.verb is Verb.FIRST
    if visit := resolver.first_visit(url) if is_first else resolver.page(url, LATEST):
        source = resolver.source(visit)
        return Snapshot(Moment(max(visit.started, source.seen if source else 0)), visit.id)
    latest = resolver.resolve(Request(url), LATEST)
    if exchange := resolver.first_exchange(url) if is_first else latest and latest.exchange:
        return Snapshot(Moment(exchange.seen))
    if by_any_method := archive.exchanges.last(stored_urls(archive, without_fragment(url))[0]):
        return Snapshot(Moment(by_any_method.seen))
    raise NotStoredError(f"{url} was not seen at any time, so it has no {command.verb} visit.")


def times_of(archive: Archive, url: str, clock: Clock, limit: int) -> list[Time]:
    """The latest first."""
    spellings = [
        one for form in stored_urls(archive, without_fragment(url)) for one in archive.exchanges.spellings(form)
    ]
    moment = Moment(END, clock=clock)
    found = [one for url in spellings for one in archive.exchanges.time_line(url.id, "GET", None, moment, limit)]
    if clock is Clock.PUBLISHED:
        found.sort(key=lambda one: (one.published, one.seen), reverse=True)
        return [Time(one, one.published) for one in found[:limit]]
    found.sort(key=lambda one: one.seen, reverse=True)
    ends = [END, *(one.seen - 1 for one in found)]
    return [
        Time(one, max(one.seen, min(_settled(archive, one), end)))
        for one, end in zip(found[:limit], ends, strict=False)
    ]


def _settled(archive: Archive, exchange: StoredExchange) -> int:
    visit = archive.visits.redirected_by(exchange.id)  # Finds the visit of any top-level document.
    components = archive.visits.components(visit.id) if visit else []
    return max((one.exchange.seen for one in components if one.role is not Role.EXTRA), default=exchange.seen)


def resolve_in(
    archive: Archive, snapshot: Snapshot, request: Request, open_visit: StoredVisit | None, nth: int
) -> Resolution | None:
    """`open_visit` is that of the page which asks; `nth` counts its earlier requests with this method and URL."""
    resolver, moment = Resolver(archive), snapshot.moment
    visit = archive.visits.get(snapshot.visit_id) if snapshot.visit_id else None
    if visit:
        own = resolver.resolve(request, moment, visit, nth)
        if own and not own.borrowed:
            return own
        if just_after := _loaded_just_after(archive, request, visit):
            return just_after
    found = _unless_superseded(resolver, resolver.resolve(request, moment), moment)
    if found and (not open_visit or found.exchange.seen >= open_visit.started):
        return found
    # Only a visit can vouch that another cache-buster, or another request body, asks for the same thing.
    own = resolver.resolve(request, moment, open_visit, nth) if open_visit else None
    if not own or not _is_within(own.exchange, moment):
        return found
    # What the page itself was refused then is part of how it looked.
    was_refused = not own.borrowed and own.exchange.kind is not Kind.DOCUMENT and (own.exchange.status or 0) >= 400
    return own if was_refused or not found else found


def _unless_superseded(resolver: Resolver, found: Resolution | None, moment: Moment) -> Resolution | None:
    """If the page was seen since and only its source is lacking, an earlier source would be a false past."""
    gap = resolver.later_gap(found.exchange, moment) if found and found.exchange.kind is Kind.DOCUMENT else None
    is_later_copy = gap and is_withheld(gap.error) and gap.status == 200 and _is_within(gap, moment)
    return replace(found, exchange=gap) if found and gap and is_later_copy else found


def _loaded_just_after(archive: Archive, request: Request, visit: StoredVisit) -> Resolution | None:
    """A client that sends no Referer leaves a page's components outside its visit."""
    following = archive.visits.next_start(visit) or END
    window = Moment(min(visit.started + _LOADING, following - 1), visit.started)
    resolver, earliest = Resolver(archive), None
    for _ in range(_REPEATS):
        if not (found := resolver.resolve(request, window)) or found.exchange.kind is Kind.DOCUMENT:
            break
        earliest = earliest if found.exchange.error else found
        window = replace(window, until=found.exchange.seen - 1)
    return earliest


def _is_within(exchange: StoredExchange, moment: Moment) -> bool:
    return moment.since <= (exchange.seen if moment.clock is Clock.SEEN else exchange.published) <= moment.until
