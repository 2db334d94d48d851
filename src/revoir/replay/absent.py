"""Saying why there is nothing to show."""

from revoir.model import limits
from revoir.model.errors import NotStoredError
from revoir.model.moments import BEGINNING, Clock, Moment, exact_stamp, local_time
from revoir.model.stored import StoredVisit
from revoir.model.values import Request
from revoir.replay.resolver import Resolver, redirect_target


def not_stored(resolver: Resolver, url: str, moment: Moment) -> NotStoredError:
    """Names the moment, and offers the first time that the URL was seen."""
    visit, exchange = resolver.first_visit(url), resolver.first_exchange(url)
    first = visit.started if visit else exchange.seen if exchange else None
    if first is None:
        return NotStoredError(f"{url} is not stored.")
    found = resolver.resolve(Request(url), moment)
    if found and redirect_target(found.exchange) and not resolver.follow(Request(url), moment):
        return NotStoredError(f"{url} redirects to what is not stored, or more than {limits.REDIRECTS} times in a row.")
    if moment.since == BEGINNING and first <= moment.until and moment.clock is Clock.SEEN:
        return NotStoredError(f"{url} is stored, but not in that form. Try `revoir cat` or `revoir show`.")
    verb = "seen" if moment.clock is Clock.SEEN else "published"
    when = "by" if moment.since == BEGINNING else f"between {local_time(moment.since)} and"
    return NotStoredError(
        f"{url} was not {verb} {when} {local_time(moment.until)}. "
        f"It was first seen on {local_time(first)} (--at {exact_stamp(first)})."
    )


def required_page(resolver: Resolver, url: str, moment: Moment) -> StoredVisit:
    if visit := resolver.page(url, moment):
        return visit
    raise not_stored(resolver, url, moment)
