"""The manager's listener, on a thread and an event loop of its own."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Self, TypeVar, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from revoir.api.library import Library
from revoir.home.managers import DEFAULT_PORT
from revoir.home.roster import Roster
from revoir.home.user import User
from revoir.model import limits
from revoir.system.files import look_once_a_turn
from revoir.system.listening import accept_all, listen
from revoir.web.app import make_app
from revoir.web.guard.exposure import Exposure
from revoir.web.guard.sign_in import Run, announced
from revoir.web.reader import COMMON_PORT, PROXY, READER, Reader, Recent

_Result = TypeVar("_Result")


class Manager:
    """A context manager that serves a user's archive, or with `everyone` each user's own. Port 0 picks a free port.

    `record_now` opens a URL in the recording browser; without it, "record it now" runs a headless save.
    `proxy` is the host and port of the proxy, if one runs beside the manager.
    `catch_up` is awaited before each answer, so that what has just been recorded is in it.
    `common_port` is where members read the common archive.
    """

    def __init__(
        self,
        user: User,
        port: int = DEFAULT_PORT,
        record_now: Callable[[str], None] | None = None,
        proxy: tuple[str, int] | None = None,
        catch_up: Callable[[User], Awaitable[None]] | None = None,
        *,
        everyone: bool = False,
        unattended: bool = False,
        common_port: int = 0,
        exposure: Exposure | None = None,
    ) -> None:
        self.common_port = common_port
        self._everyone, self._unattended = everyone, unattended
        self._exposure = exposure or Exposure()
        self.port = port
        self._proxy = proxy
        self._catch_up = catch_up
        self._user = user
        self._record_now = record_now

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            exposure = self._exposure
            listeners = [stack.enter_context(listen(exposure.address, self.port, "--port"))]
            self.port = listeners[0].getsockname()[1]
            self._run = Run(self.port, base=exposure.base)
            if self._everyone and not self._unattended:  # An installed service has none of the user's environment.
                with Library(self._user) as library:
                    library.start_watching()
            roster = partial(Roster, self._user, everyone=self._everyone, unattended=self._unattended)
            stack.enter_context(roster(partial(announced, run=self._run)))  # A locked archive has links too.
            readers = stack.enter_context(roster(self._reader))
            self.app = make_app(self._run, readers, exposure)
            if self._everyone:
                listeners.append(stack.enter_context(listen(exposure.address, self.common_port, "--common-port")))
                self.app[COMMON_PORT] = self.common_port = listeners[1].getsockname()[1]
            if self._proxy:
                self.app[PROXY] = self._proxy
            if self._catch_up:
                self.app.middlewares.append(_after(self._catch_up))
            stack.enter_context(_serving(self.app, listeners, exposure.listening_tls()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def _reader(self, user: User) -> Iterator[Reader]:
        with Library(user) as library, library.background_work():
            yield Reader(user, library, Recent(), self._record_now, self._unattended)

    def link(self, path: str = "/", *, once: bool = False) -> str:
        """A start-up link, which signs a browser in. See `Run.link` for `once`."""
        return self._run.link(self._user, path, once=once)


def _after(step: Callable[[User], Awaitable[None]]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        await step(request[READER].user)
        return await handler(request)

    return middleware


@contextmanager
def _serving(app: web.Application, listeners: list[socket.socket], tls: ssl.SSLContext | None) -> Iterator[None]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="manager", daemon=True)

    def wait_for(coroutine: Coroutine[None, None, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    # No access log: it would be a second history. A line can hold a whole URL, percent-encoded.
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_fault_logger(),
        shutdown_timeout=1,
        max_line_size=4 * limits.URL_CHARACTERS,
        max_field_size=limits.HEADER_BYTES,
    )
    stop = asyncio.Event()

    async def serve() -> None:
        server = cast(web.Server, runner.server)
        await accept_all(listeners, lambda new: loop.connect_accepted_socket(server, new, ssl=tls), stop.wait())

    loop.call_soon(look_once_a_turn, loop.call_soon)
    thread.start()
    try:
        wait_for(runner.setup())
        serving = asyncio.run_coroutine_threadsafe(serve(), loop)
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            serving.result()
    finally:
        wait_for(runner.cleanup())
        wait_for(loop.shutdown_default_executor())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _fault_logger() -> logging.Logger:
    logger = logging.getLogger("revoir.web")
    logger.addFilter(_is_our_fault)
    return logger


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that sends nonsense, or goes away, is no reason for a traceback in the user's terminal."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
