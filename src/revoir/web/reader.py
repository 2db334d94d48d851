"""Whom a request is from. Views reach an archive only through the reader that the request's credential names."""

from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from revoir.api.library import Library
from revoir.home.roster import Roster
from revoir.home.user import User
from revoir.replay.resolver import Resolver
from revoir.web.drafts import Draft, Drafts
from revoir.web.guard.exposure import Exposure
from revoir.web.guard.sign_in import Run
from revoir.web.recent import Recent


@dataclass(frozen=True)
class Reader:
    user: User
    library: Library
    recent: Recent
    record_now: Callable[[str], None] | None = None
    is_unattended: bool = False
    drafts: Drafts = field(default_factory=Drafts)

    @property
    def resolver(self) -> Resolver:
        return self.library.resolver

    def drop_the_forgotten(self) -> None:
        """For every view to call first, since any process may have forgotten something."""
        self.recent.clear_if_changed(self.library.forgetting_state)


RUN = web.AppKey("run", Run)
PROXY = web.AppKey("proxy", tuple[str, int])
EXPOSURE = web.AppKey("exposure", Exposure)
COMMON_PORT = web.AppKey("common_port", int)
READERS: web.AppKey[Roster[Reader]] = web.AppKey("readers")
READER = web.RequestKey("reader", Reader)
SENDER = web.RequestKey("sender", User)  # The reader's user, except in the common archive.
TYPED = web.RequestKey("typed", Draft)
