"""Starts a browser that only this process can drive, and the relay at the other end of its debugging pipe."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Sequence
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import cast

from revoir.browser import relay
from revoir.browser.cdp import CdpError, Connection
from revoir.model.errors import BrowserError
from revoir.system.browsers import find_browser, require_access
from revoir.system.processes import is_root, kill_group, start_browser, start_sharing

OWN_BROWSER_VARIABLE = (
    "REVOIR_STARTED_THIS_BROWSER"  # The extension's host inherits it, and leaves the recording to us.
)

_KEPT_LINES = 6
_START_SECONDS = 60
_CLOSE_SECONDS = 15
_DISABLE = "--disable-features="
_DISABLED_FEATURES = (
    # On macOS the browser outlives its last window. A profile that is loaded anew would be taken for a private one.
    "DestroyProfileOnBrowserClose",
    "msImplicitSignin",  # Edge would sign a new profile in to the Windows account, and sync its history.
)


class Process:
    """The browser and its relay. They are out of reach of Ctrl-C, so that Revoir can finish recording first."""

    def __init__(self, command: Sequence[str]) -> None:
        browser_reads, we_write = os.pipe()
        we_read, browser_writes = os.pipe()
        try:
            self._relay = _start_relay(we_read, we_write)
            self._popen = start_browser(command, browser_reads, browser_writes, {OWN_BROWSER_VARIABLE: "1"})
        finally:
            for descriptor in (browser_reads, browser_writes, we_read, we_write):
                os.close(descriptor)
        assert self._relay.stdout and self._relay.stdin
        self.reader, self.writer = self._relay.stdout, BufferedWriter(cast(FileIO, self._relay.stdin))
        threading.Thread(target=self._relay.wait, name="browser-relay", daemon=True).start()
        self._last_lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._drain = threading.Thread(target=self._drain_errors, name="browser-stderr", daemon=True)
        self._drain.start()

    @property
    def pid(self) -> int:
        return self._popen.pid

    def wait(self, seconds: float) -> int:
        """The exit status. A browser still running after `seconds` is killed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._popen.wait(seconds)
        kill_group(self._popen)
        return self._popen.wait()

    def last_words(self) -> str:
        """The end of its standard error. It may name pages, so it is shown only when the browser fails to start."""
        self._drain.join(1)
        return b"".join(tuple(self._last_lines)).decode(errors="replace").strip()

    def _drain_errors(self) -> None:
        assert self._popen.stderr
        with self._popen.stderr as errors:
            while line := errors.readline(500):
                self._last_lines.append(line)


class Browser:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.connection = Connection(process.reader, process.writer)
        self.root = self.connection.root

    async def wait_closed(self) -> None:
        """Returns when the browser has quit or crashed."""
        await self.connection.closed.wait()

    async def close(self) -> None:
        """Lets the browser save its profile and quit; kills it if it will not."""
        self.root.send("Browser.close")
        await asyncio.to_thread(self.process.wait, _CLOSE_SECONDS)


@contextlib.asynccontextmanager
async def launch(profile: Path, *, headless: bool, flags: Sequence[str] = ()) -> AsyncIterator[Browser]:
    """Raises BrowserError if the browser does not start. `flags` may end with URLs, but those load unobserved."""
    executable = find_browser()
    require_access(executable, profile)
    profile.mkdir(mode=0o700, parents=True, exist_ok=True)
    browser = Browser(Process([str(executable), *_merged([*_flags(profile, headless), *flags])]))
    try:
        await _started(browser, executable)
        yield browser
    finally:
        await browser.close()


def _flags(profile: Path, headless: bool) -> list[str]:
    flags = [
        "--remote-debugging-pipe",
        f"--user-data-dir={profile.absolute()}",
        "--no-first-run",
        "--no-default-browser-check",
        # The pipe turns navigator.webdriver on, which some sign-in pages refuse.
        "--disable-blink-features=AutomationControlled",
        _DISABLE + ",".join(_DISABLED_FEATURES),
        # On Windows, Chrome in an administrator's terminal and Edge in compatibility mode would relaunch with no pipe.
        "--do-not-de-elevate",
        "--edge-skip-compat-layer-relaunch",
    ]
    if headless:
        flags += ["--headless", "--mute-audio"]
    if is_root():
        flags.append("--no-sandbox")  # Chromium refuses to run as root otherwise.
    return flags


def _merged(flags: list[str]) -> list[str]:
    """Of a repeated flag, only the last counts."""
    disabled = [flag.removeprefix(_DISABLE) for flag in flags if flag.startswith(_DISABLE)]
    return [_DISABLE + ",".join(disabled), *(flag for flag in flags if not flag.startswith(_DISABLE))]


async def _started(browser: Browser, executable: Path) -> None:
    try:
        await asyncio.wait_for(browser.root.call("Browser.getVersion"), _START_SECONDS)
    except TimeoutError:
        await asyncio.to_thread(browser.process.wait, 0)
        raise BrowserError(
            f"{executable} did not answer within {_START_SECONDS} s; a policy may forbid remote debugging"
        ) from None
    except CdpError:
        status = await asyncio.to_thread(browser.process.wait, 5)
        said = await asyncio.to_thread(browser.process.last_words)
        hint = "; another browser may be using its profile" if status in (0, 21) else ""
        raise BrowserError(f"{executable} did not start (exit status {status}){hint}\n{said}".strip()) from None


def _start_relay(reads: int, writes: int) -> subprocess.Popen[bytes]:
    """In a session of its own, which the terminal's Ctrl-Z does not reach."""
    line, pipe = [sys.executable, "-I", "-S", relay.__file__], subprocess.PIPE
    return start_sharing(line, (reads, writes), bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
