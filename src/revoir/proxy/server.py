"""The proxy's listener, on a thread and an event loop of its own."""

import asyncio
import math
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Self

from revoir.archive.archive import Archive
from revoir.home.managers import DEFAULT_PROXY_PORT, LOOPBACK
from revoir.home.roster import Roster
from revoir.home.user import COMMON, User
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.proxy.accounts import Peer, ProxyAccount
from revoir.proxy.authority import Authority
from revoir.proxy.failures import Timeouts
from revoir.proxy.front import Front
from revoir.proxy.live.chaining import Chain, proxies_in
from revoir.proxy.live.reach import announced, is_local_client
from revoir.proxy.live.relay import Network
from revoir.proxy.live.tunnels import LiveConnections
from revoir.proxy.live.upstream import Upstream
from revoir.proxy.recording.sharing import Sharing
from revoir.proxy.recording.traffic import Recording
from revoir.proxy.wire.connections import TcpConnection, new_loop
from revoir.record.recorder import Recorder
from revoir.system.files import look_once_a_turn
from revoir.system.listening import accept_all, listen
from revoir.system.processes import allow_open_files
from revoir.system.trust import trusted_authorities
from revoir.upkeep.salvaging import despite_damage

_OWN_ADDRESSES = (LOOPBACK, "::1")
_SHARE_OF_FILES = 0.4  # Each client may yet need one more, and the archive needs some.
_SWEEP_SECONDS = 0.25


class Proxy:
    """A context manager that relays and records for a user, or for `everyone` of their home. Port 0 picks a free port.

    `notify` is told when that user's recording stops or resumes. `trust` verifies origins, and `proxies` names
    upstream proxies by scheme; both come from the environment unless given. With `tls`, clients may reach the
    proxy over TLS too.
    """

    def __init__(
        self,
        user: User,
        port: int = DEFAULT_PROXY_PORT,
        host: str = LOOPBACK,
        *,
        everyone: bool = False,
        notify: Callable[[str], None] = lambda _: None,
        trust: ssl.SSLContext | None = None,
        proxies: Mapping[str, str] | None = None,
        timeouts: Timeouts | None = None,
        tls: Callable[[], ssl.SSLContext] | None = None,
    ) -> None:
        self.host, self.port = host, port
        self._user, self._notify, self._tls = user, notify, tls
        self.accounts = Roster(user, self._account, everyone=everyone)
        timeouts = timeouts or Timeouts()
        chain = Chain(proxies_in(os.environ) if proxies is None else proxies)
        upstream = Upstream(user.home, chain, trust or trusted_authorities(os.environ), timeouts)
        self._network = Network(upstream, LiveConnections(), timeouts)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listeners = [stack.enter_context(listen(self.host, self.port, "--proxy-port"))]
            self.port = listeners[0].getsockname()[1]
            if self.host not in (LOOPBACK, "0.0.0.0"):
                with suppress(RevoirError):  # This machine's clients then use the other address, like any other's.
                    listeners.append(stack.enter_context(listen(LOOPBACK, self.port, "--proxy-port")))
            self.authority = Authority(self._user.home)
            stack.enter_context(self.accounts)
            front = Front(self.accounts, self.authority, self._network, self._tls)
            self._loop = stack.enter_context(_serving(front, self._network, listeners))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    async def catch_up(self, user: User) -> None:
        """For another event loop. Going through the proxy's own lets it hand over an exchange that it has just sent."""
        if (account := self.accounts.held(user.name)) and not account.recording.is_idle:
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(account.recording.catch_up(), self._loop))

    @contextmanager
    def _account(self, user: User) -> Iterator[ProxyAccount]:
        notify = self._notify if user.name == self._user.name else lambda _: None
        with (
            announced(user, self.port),
            despite_damage(user, lambda: Recorder(user, notify)) as recorder,
            Archive.read(user.archive_path) as archive,
        ):
            sharing = Sharing(user, recorder, self._common_recorder)
            with closing(Recording(recorder, archive, sharing=sharing)) as recording:
                yield ProxyAccount(user, archive, recorder, recording)

    def _common_recorder(self) -> Recorder | None:
        common = self.accounts.held(COMMON)
        return common.recorder if common else None

    @property
    def address(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"


@contextmanager
def _serving(front: Front, network: Network, listeners: list[socket.socket]) -> Iterator[asyncio.AbstractEventLoop]:
    stop, loop = threading.Event(), new_loop()

    def run() -> None:
        look_once_a_turn(loop.call_soon)
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_serve(front, network, listeners, stop))

    thread = threading.Thread(target=run, name="proxy")
    thread.start()
    try:
        yield loop
    finally:
        stop.set()
        thread.join()


async def _serve(front: Front, network: Network, listeners: list[socket.socket], stop: threading.Event) -> None:
    """Stopping cuts the exchanges under way, and each is recorded as far as it came."""
    allowed = allow_open_files(limits.PROXY_OPEN_FILES)
    most_files = min(allowed, limits.PROXY_OPEN_FILES) * _SHARE_OF_FILES if allowed else math.inf

    async def receive(connected: socket.socket) -> None:
        with ExitStack() as unused:
            address = unused.enter_context(connected).getpeername()[0]
            if connected.fileno() >= most_files:  # A new file gets the lowest free number.
                return
            peer = Peer(address, is_local_client(address) and connected.getsockname()[0] in _OWN_ADDRESSES)
            unused.pop_all()
        _, connection = await asyncio.get_running_loop().create_connection(TcpConnection, sock=connected)
        await front.serve(connection, peer)

    async def sweep_until_stopped() -> None:
        while not stop.is_set():
            await asyncio.sleep(_SWEEP_SECONDS)
            front.store_backlogs()
            network.live.cut_those_in_the_past()
            network.live.cut_those_shut_out()
            network.upstream.close_idle(limits.PROXY_ORIGIN_IDLE_SECONDS)

    await accept_all(listeners, receive, until=sweep_until_stopped())
    network.upstream.close_idle(0)
