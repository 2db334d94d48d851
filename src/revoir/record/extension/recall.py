"""Completes what the browser gave from what other tabs and the archive have. It asks nothing of the browser."""

import asyncio
from dataclasses import replace

from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.values import Exchange, Role
from revoir.record.extension.answers import STATIC_KINDS, KnownAnswers, is_redirect
from revoir.record.extension.captures import lost_values
from revoir.record.extension.uses import Lacking, PageUses
from revoir.record.tap.open_visit import Claim, TabVisit


class Recall:
    """For one top-level document, which was asked for at `began`."""

    def __init__(self, answers: KnownAnswers, uses: PageUses, began: int) -> None:
        self._answers, self._uses, self._began = answers, uses, began

    async def complete(self, offers: dict[Lacking, Exchange | None], visit: TabVisit, cause: Cause) -> None:
        """`offers` has the best that the browser gave for each. `cause` is that of a reported one's gap."""
        await asyncio.gather(*(self._store_best(one, offer, cause) for one, offer in offers.items()))
        await asyncio.gather(*(self._store_best(one, None, cause) for one in await self._uses.guessed(visit)))

    def store(self, one: Lacking, exchange: Exchange) -> None:
        self._answers.remember(exchange)
        one.visit.store(exchange, one.claim)

    async def _store_best(self, one: Lacking, offer: Exchange | None, cause: Cause) -> None:
        last = replace(one, exchange=one.remembered[-1]) if one.remembered else one
        known = None if offer and one.is_reported and not offer.error else await self._known(last)
        if offer and not (known and _is_better(known, offer)):
            self.store(one, offer)
            return
        for step in filter(is_redirect, one.remembered):
            one.visit.store(replace(step, body=Body()), Claim(Role.EXTRA))
        if not is_redirect(last.exchange):
            gap = None if last.exchange.status == 304 else Gap(cause if one.is_reported else Cause.MISSED)
            self.store(one, known or replace(last.exchange, error=gap))

    async def _known(self, one: Lacking) -> Exchange | None:
        """A new answer's validators are believed only of what seldom changes without them.

        One that was not reported has none of its own, and a service worker may have made it up. So its size must be
        known, or it must have been fetched for this document.
        """
        is_fetched = (recent := self._answers.recent(one.url)) and recent.seen >= self._began
        is_cached = one.from_cache and (one.is_reported or one.size or is_fetched)
        is_believed = is_cached or one.exchange.status == 304 or one.exchange.kind in STATIC_KINDS
        if one.may_be_stale or not (one.can_be_found and is_believed and one.exchange.status in (200, 304)):
            return None
        found = await self._answers.same_as(one.exchange, is_cached=one.from_cache)
        return found if found and (found.error or found.redacted or one.fits(found)) else None


def _is_better(known: Exchange, offer: Exchange) -> bool:
    return not known.error or (known.error.cause is not Cause.REWRITTEN and lost_values(offer))
