"""A member's copies for the common archive. Each belongs to a visit of theirs, by which it can be taken back."""

import platform
from collections.abc import Callable
from dataclasses import replace

from cachetools import FIFOCache

from revoir.home.group import group_of
from revoir.home.user import User
from revoir.model.http.headers import Headers
from revoir.model.http.sharing import impersonal, may_share, may_share_request
from revoir.model.values import Exchange, Provenance, Request, Role, Visit
from revoir.record.recorder import Recorder
from revoir.upkeep.common_archive import exposes_encrypted

_VISITS_REMEMBERED = 1000


class Sharing:
    """`own` decides what the member records at all. `common` gives the common archive's recorder, if it is open."""

    def __init__(self, user: User, own: Recorder, common: Callable[[], Recorder | None]) -> None:
        self._user, self._own, self._common = user, own, common
        self._provenance = Provenance(user.name, platform.node())
        self._needs_consent = exposes_encrypted(user)  # No archive is encrypted while it is open.
        self._shared: FIFOCache[bytes, None] = FIFOCache(_VISITS_REMEMBERED)

    def wants(self, request: Request) -> bool:
        return may_share_request(request, self._sites())

    def source_answered(self, visit: Visit, request: Request, status: int | None, headers: Headers) -> None:
        if may_share(request, status, headers, self._sites()):
            self._shared[visit.uid] = None
            self.visit(visit)

    def visit(self, visit: Visit) -> None:
        if common := self._recorder_for(visit):
            common.visit(
                Visit(visit.url, visit.started, visit.via, visit.title, provenance=self._provenance, uid=visit.uid)
            )

    def exchange(self, exchange: Exchange, visit: Visit | None, role: Role = Role.EXTRA) -> None:
        request, common = exchange.request, self._recorder_for(visit)
        if not common or exchange.request_digest or not self._own.allows(request.url):
            return
        if may_share(request, exchange.status, exchange.headers, sites := self._sites()):
            common.exchange(replace(exchange, request=impersonal(request, sites)), visit, role)

    def _recorder_for(self, visit: Visit | None) -> Recorder | None:
        is_shared = visit and visit.uid in self._shared and self._sites() and self._own.allows(visit.url)
        return self._common() if is_shared else None

    def _sites(self) -> frozenset[str]:
        group = group_of(self._user)
        return (
            group.sites
            if group and (not self._needs_consent or self._user.name in group.in_plain_text)
            else frozenset()
        )
