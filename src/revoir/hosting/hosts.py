"""The library's topic for what runs until it is stopped. Each method imports its host, which is slow."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from msgspec import Struct

from revoir.api.base import When
from revoir.api.replaying import Replaying
from revoir.home.instance import Instance
from revoir.home.managers import DEFAULT_PORT, DEFAULT_PROXY_PORT, LOOPBACK
from revoir.hosting import desktop_entry
from revoir.model.addresses.commands import Verb, parse_command
from revoir.model.addresses.urls import absolute, typed_url
from revoir.model.errors import BadInputError, BrowserError
from revoir.model.moments import exact_stamp, from_datetime
from revoir.protocol.control import service_status, stop_service, take_manager_port
from revoir.system import autostart
from revoir.system.child import python_command
from revoir.system.environment import has_display


class Served(Struct, frozen=True):
    """`link` signs a browser in to the manager. There is no `proxy` on a read-only archive."""

    link: str
    proxy: str | None = None
    is_over_tls: bool = False
    is_own_archive_open: bool = True


class Shown(Struct, frozen=True):
    """`link` signs a browser in and opens the page. Unless the manager `was_running`, it ends with the block."""

    link: str
    was_running: bool


class Hosting(Replaying):
    def browse(
        self,
        urls: Sequence[str] = (),
        on_link: Callable[[str], None] = lambda _: None,
        before_start: Callable[[], None] = lambda: None,
        *,
        unattended: bool = False,
    ) -> bool:
        """Runs the recording browser and the manager until the browser is closed. Call it on the main thread.

        `on_link` is given the manager's link. If the browser is open already, the URLs open there, and this returns
        false at once. `unattended` says that nobody reads the remarks.
        """
        addresses = [browser_address(url) for url in urls]
        instance = Instance(self.user.folder)
        with instance.claim(addresses) as is_first:
            if is_first:
                _require_display()
                before_start()
                from revoir.hosting.browsing.run import Voice, run

                run(self.user, instance, addresses, Voice(self._remark, on_link, not unattended))
        return is_first

    @contextmanager
    def serve(
        self,
        *,
        port: int = DEFAULT_PORT,
        proxy_port: int | None = None,
        common_port: int = 0,
        host: str = LOOPBACK,
        name: str | None = None,
        certificate: Path | None = None,
        key: Path | None = None,
    ) -> Iterator[Served]:
        """Runs the manager and the recording proxy for all users, for a `with` block. Port 0 picks a free port."""
        from revoir.proxy.server import Proxy
        from revoir.web.guard.exposure import Exposure
        from revoir.web.server import Manager

        user = self.user
        if key and not certificate:
            raise BadInputError("--key needs --certificate.")
        if host == LOOPBACK and (name or certificate):
            raise BadInputError("--name and --certificate need --host.")
        exposure = Exposure() if host == LOOPBACK else Exposure.over_tls(user.home, host, name, certificate, key)
        if user.is_read_only:
            with Manager(user, port, exposure=exposure) as manager:
                yield Served(manager.link())
            return
        if proxy_port is None:
            proxy_port = DEFAULT_PROXY_PORT if port else 0
        with Proxy(
            user, proxy_port, exposure.address, everyone=True, notify=self._remark, tls=exposure.current_tls
        ) as proxy:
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
                yield Served(
                    manager.link(), proxy.address, bool(exposure.current_tls), bool(proxy.accounts.held(user.name))
                )

    @contextmanager
    def viewer(self, url: str | None = None, at: When = None, clock: str = "seen") -> Iterator[Shown]:
        """A link to a stored page in the viewer, or to the list of pages. A manager is started if none is running."""
        from revoir.web import addresses
        from revoir.web.guard.sign_in import running_link

        if url is None:
            path = "/"
        elif (command := parse_command(url)) and command.verb in (Verb.INDEX, Verb.SEARCH):
            path = f"/go?{urlencode({'address': url})}"
        else:
            visit = self.visit_at(url, at, clock)
            path = addresses.visit(visit.id) + (f"?at={exact_stamp(from_datetime(visit.at))}" if visit.at else "")
        if link := running_link(self.user, path):
            yield Shown(link, was_running=True)
            return
        from revoir.web.server import Manager

        with Manager(self.user, port=0) as manager:
            yield Shown(manager.link(path, once=has_display()), was_running=False)

    def ca(self) -> Path:
        """The proxy's CA certificate, which is made on first use. Revoir never installs it."""
        from revoir.proxy.authority import Authority

        return Authority(self.user.home).certificate_path

    def install_service(self) -> Path:
        """Has the service and the manager start at login, and now. Gives the file that says so to the system."""
        from revoir.api.rules.watching import RuleWatching

        with RuleWatching(self.user, self._remark) as watching:
            watching.start_watching()
        home = str(self.user.home)
        installed = autostart.install(
            self.user.home, python_command("revoir", "--user", self.user.name, "service", "run", "--home", home)
        )
        if installed.not_started:
            self._remark(installed.not_started)
        return installed.path

    def remove_service(self) -> bool:
        """Undoes `install_service`, and stops that service. False if it was not installed."""
        was_installed = autostart.remove(self.user.home)
        if (status := service_status(self.user.home)) and status.is_installed:
            stop_service(self.user.home)
        return was_installed

    def add_desktop_entry(self, *, default: bool = False) -> Path:
        """Puts Revoir in the applications menu, and with `default` makes it the default browser. Gives the entry."""
        return desktop_entry.add(self.user, as_default=default)

    def remove_desktop_entry(self) -> Path | None:
        """Gives the entry, if there was one."""
        return desktop_entry.remove(self.user)


def browser_address(text: str) -> str:
    """A web URL, or a local file: a default browser is handed those too. They are shown but not recorded."""
    if text.lower().startswith("file:") and (url := absolute("file:///", text)):
        return url
    if os.path.isfile(text):
        return Path(text).resolve().as_uri()
    return typed_url(text)


def _require_display() -> None:
    # A browser that the user names may be a wrapper that brings its own display.
    if not (has_display() or os.environ.get("REVOIR_BROWSER")):
        raise BrowserError(
            "there is no display to open a browser on (DISPLAY and WAYLAND_DISPLAY are not set).\n"
            "Without one, `revoir save URL` records pages and `revoir serve` runs the manager."
        )
