"""Whom a request is from. Views reach an archive only through the reader that the request's credential names."""

from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from revoir.archive.archive import Archive
from revoir.home.roster import Roster
from revoir.home.user import User
from revoir.replay.resolver import Resolver
from revoir.web.exposure import Exposure
from revoir.web.recent import Recent
from revoir.web.rewriters import Rewriters
from revoir.web.sign_in import Run


@dataclass(frozen=True, slots=True)
class Reader:
    user: User
    archive: Archive
    rewriters: Rewriters
    record_now: Callable[[str], None] | None = None
    is_watching: bool = False
    recent: Recent = field(default_factory=Recent)

    @property
    def resolver(self) -> Resolver:
        return Resolver(self.archive)


RUN = web.AppKey("run", Run)
PROXY = web.AppKey("proxy", tuple[str, int])
EXPOSURE = web.AppKey("exposure", Exposure)
COMMON_PORT = web.AppKey("common_port", int)
READERS: web.AppKey[Roster[Reader]] = web.AppKey("readers")
READER = web.RequestKey("reader", Reader)
