"""Running the manager: with the proxy for all users, or inside the installed service."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from revoir.home.managers import DEFAULT_PORT
from revoir.home.user import User
from revoir.home.users import required
from revoir.model.errors import BadInputError, ServiceError
from revoir.protocol.control import service_status, stop_service, take_manager_port
from revoir.proxy.server import DEFAULT_PROXY_PORT, LOOPBACK, Proxy
from revoir.service.server import AlreadyRunningError, Service
from revoir.web.guard.exposure import Exposure
from revoir.web.server import Manager

_RETRY_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Serving:
    """`link` signs a browser in to the manager. There is no `proxy` on a read-only archive."""

    link: str
    proxy: str | None = None
    is_over_tls: bool = False
    is_own_archive_open: bool = True


@contextmanager
def serving(
    user: User,
    *,
    port: int = DEFAULT_PORT,
    proxy_port: int | None = None,
    common_port: int = 0,
    host: str = LOOPBACK,
    name: str | None = None,
    certificate: Path | None = None,
    key: Path | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> Iterator[Serving]:
    """Runs the manager and the recording proxy for all users, until the block ends. Port 0 picks a free port.

    The arguments are the options of `revoir serve`. `notify` is told when recording stops or resumes.
    """
    if key and not certificate:
        raise BadInputError("--key needs --certificate.")
    if host == LOOPBACK and (name or certificate):
        raise BadInputError("--name and --certificate need --host.")
    exposure = Exposure() if host == LOOPBACK else Exposure.over_tls(user.home, host, name, certificate, key)
    if user.is_read_only:
        with Manager(user, port, exposure=exposure) as manager:
            yield Serving(manager.link())
        return
    if proxy_port is None:
        proxy_port = DEFAULT_PROXY_PORT if port else 0
    with Proxy(user, proxy_port, exposure.address, everyone=True, notify=notify, tls=exposure.current_tls) as proxy:
        if port == DEFAULT_PORT:
            take_manager_port(user.home)
        with Manager(
            user,
            port,
            proxy=(proxy.host, proxy.port),
            catch_up=proxy.catch_up,
            everyone=True,
            common_port=common_port,
            exposure=exposure,
        ) as manager:
            yield Serving(
                manager.link(), proxy.address, bool(exposure.current_tls), bool(proxy.accounts.held(user.name))
            )


def run_installed(user: User, port: int | None = None) -> None:
    """The service with the manager inside it, until it is stopped. It takes over from one that a client started."""
    port = DEFAULT_PORT if port is None else port
    service = Service(user.home, partial(Manager, required(user), port, everyone=True, unattended=True))
    with ExitStack() as running:
        while True:
            with suppress(AlreadyRunningError):
                running.enter_context(service)
                break
            if (other := service_status(user.home)) and other.is_installed:
                raise ServiceError("the installed service is running already.")
            stop_service(user.home)
            time.sleep(_RETRY_SECONDS)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: service.stop())
        service.run()
    if service.must_restart and user.home.exists():
        os.execv(sys.executable, sys.orig_argv)  # With the code that is now on the disk, and holding no passphrase.
