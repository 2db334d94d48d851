"""The manager's listener, on a thread and an event loop of its own."""

import asyncio
import errno
import logging
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self, TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.search.background import indexing
from revoir.web.app import make_app
from revoir.web.reader import PROXY, Reader
from revoir.web.sign_in import LOOPBACK, Run, announced

DEFAULT_PORT = 7386
_Result = TypeVar("_Result")


class PortTakenError(RevoirError):
    """Another program is listening on the manager's port."""


class Manager:
    """A context manager that serves a user's archive. Port 0 picks a free port.

    `record_now` opens a URL in the recording browser; without it, "record it now" runs a headless save.
    `proxy` is the host and port of the proxy, if one runs beside the manager.
    `catch_up` is awaited before each answer, so that what has just been recorded is in it.
    """

    def __init__(
        self,
        user: User,
        port: int = DEFAULT_PORT,
        record_now: Callable[[str], None] | None = None,
        proxy: tuple[str, int] | None = None,
        catch_up: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.port = port
        self._proxy = proxy
        self._catch_up = catch_up
        self._user = user
        self._record_now = record_now

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(self.port))
            self.port = listener.getsockname()[1]
            self._run = Run(self.port)
            archive = stack.enter_context(Archive.open(self._user.archive_path))
            stack.enter_context(indexing(archive))
            self.app = make_app(self._run, [Reader(self._user, archive, self._record_now)])
            if self._proxy:
                self.app[PROXY] = self._proxy
            if self._catch_up:
                self.app.middlewares.append(_after(self._catch_up))
            stack.enter_context(_serving(self.app, listener))
            stack.enter_context(announced(self._user, self._run))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def link(self, path: str = "/", *, once: bool = False) -> str:
        """A start-up link, which signs a browser in. See `Run.link` for `once`."""
        return self._run.link(self._user, path, once=once)


def _after(step: Callable[[], Awaitable[None]]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        await step()
        return await handler(request)

    return middleware


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortTakenError(f"port {port} is in use. Choose another with --port; 0 picks a free one") from error
        raise RevoirError(f"cannot listen on port {port}: {error.strerror}") from error


@contextmanager
def _serving(app: web.Application, listener: socket.socket) -> Iterator[None]:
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
    thread.start()
    try:
        wait_for(runner.setup())
        wait_for(web.SockSite(runner, listener).start())
        yield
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
