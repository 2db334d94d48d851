"""One run of the recording browser, from launch to the last flush."""

import asyncio
import contextlib
import json
import queue
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from revoir.archive.crypto.encryption import is_encrypted
from revoir.browser.cdp import CdpError
from revoir.browser.launch import Browser, launch
from revoir.home.instance import Instance
from revoir.home.managers import DEFAULT_PORT
from revoir.home.profile.clearing import profiles_in
from revoir.home.user import User
from revoir.hosting.browsing.notices import NOTICE_URL, Notice, show_stopped, welcome
from revoir.hosting.browsing.traces import cleared_profile, note_pauses, unlocked_and_traceless
from revoir.hosting.desktop_entry import WINDOW_CLASS
from revoir.model.errors import BrowserError
from revoir.record.recorder import Recorder
from revoir.record.tap import Tap, recording
from revoir.system.files import write_private
from revoir.system.listening import PortTakenError
from revoir.system.stopping import StopSignals
from revoir.web.server import Manager

_POLL_SECONDS = 0.2
_PROFILES_SECONDS = 2
_EXIT_SECONDS = 15
# The browser warns of Revoir's flags in a bar on its first tab, so that tab is one we can close.
_FIRST_TAB = "data:,Revoir"


@dataclass(frozen=True, slots=True)
class Voice:
    """How the user is reached. It is not heard when Revoir was started from the desktop."""

    tell: Callable[[str], None]
    give_link: Callable[[str], None]
    is_heard: bool

    def say(self, message: str) -> None:
        with contextlib.suppress(OSError):  # The terminal has gone; recording goes on.
            self.tell(message)


def run(user: User, instance: Instance, urls: Sequence[str], voice: Voice) -> None:
    record_now: queue.SimpleQueue[str] = queue.SimpleQueue()
    with cleared_profile(user, instance, voice.say), unlocked_and_traceless(user, instance):
        ports = [*instance.unfinished_ports, DEFAULT_PORT]
        with (
            StopSignals() as stop,
            Recorder(user, voice.say) as recorder,
            _manager(user, ports[0], record_now.put) as manager,
        ):
            for port in (manager.port, *ports):
                recorder.ignore_port(port)
            asyncio.run(_Browsing(user, instance, recorder, manager, record_now, stop, voice).run(urls))


@contextlib.contextmanager
def _manager(user: User, port: int, record_now: Callable[[str], None]) -> Iterator[Manager]:
    with contextlib.ExitStack() as stack:
        try:
            manager = stack.enter_context(Manager(user, port, record_now))
        except PortTakenError:  # By `revoir serve`, or by another user's browser.
            manager = stack.enter_context(Manager(user, 0, record_now))
        yield manager


class _Browsing:
    def __init__(
        self,
        user: User,
        instance: Instance,
        recorder: Recorder,
        manager: Manager,
        record_now: "queue.SimpleQueue[str]",
        stop: StopSignals,
        voice: Voice,
    ) -> None:
        self._user = user
        self._instance = instance
        self._recorder = recorder
        self._manager = manager
        self._record_now = record_now
        self._stop = stop
        self._voice = voice

    async def run(self, urls: Sequence[str]) -> None:
        watchers = [asyncio.create_task(watch) for watch in (note_pauses(self._user), self._warn_of_other_profiles())]
        try:
            await self._record(urls, is_restart=False)
            while not self._stop.signal and _wants_restart(self._user.profile_path):
                await self._record([], is_restart=True)
        finally:
            for watcher in watchers:
                watcher.cancel()
        # Whoever closes a terminal may have forgotten that the browser hung on it.
        if self._stop.signal != "SIGHUP":
            self._instance.mark_finished()

    async def _record(self, urls: Sequence[str], *, is_restart: bool) -> None:
        """Until the browser ends."""
        restores = self._instance.unfinished
        flags = [f"--class={WINDOW_CLASS}", *_restore_flags(self._user.profile_path, restores), _FIRST_TAB]
        async with launch(self._user.profile_path, headless=False, flags=flags) as browser:
            self._instance.mark_started(self._manager.port)
            async with recording(browser, self._recorder) as tap:
                if is_restart:
                    self._voice.say("The browser has restarted.")
                else:
                    self._announce(crashed=restores)
                chores = (self._open_tabs(browser, tap, urls), self._alert_when_stopped(browser, tap))
                tasks = [browser.connection.spawn(chore) for chore in chores]
                while not (self._stop.signal or browser.connection.closed.is_set()):
                    await asyncio.sleep(_POLL_SECONDS)
                for task in tasks:
                    task.cancel()
            status = 0 if self._stop.signal else await asyncio.to_thread(browser.process.wait, _EXIT_SECONDS)
            if status != 0:
                hope = "" if is_encrypted(self._user.archive_path) else " The next `revoir browse` restores its tabs."
                raise BrowserError(f"the browser crashed or was killed.{hope}")

    async def _warn_of_other_profiles(self) -> None:
        """Their windows cannot be told from private ones."""
        while len(profiles_in(self._user.profile_path)) < 2:
            await asyncio.sleep(_PROFILES_SECONDS)
        self._recorder.report_error("Only the profile that the browser opens with is recorded, not its other profiles.")

    def _announce(self, crashed: bool) -> None:
        if crashed:
            self._voice.say("The last run did not end properly, so its tabs are restored.")
        paused = self._user.settings().paused
        self._voice.say("Recording is paused. `revoir resume` starts it again." if paused else "Recording.")
        self._voice.say("Close the browser or press Ctrl-C to end. The manager is at:")
        self._voice.give_link(self._manager.link())

    async def _open_tabs(self, browser: Browser, tap: Tap, urls: Sequence[str]) -> None:
        await self._open(tap, [self._manager.link(once=True), *urls])
        await _close_leftovers(browser)
        if not self._user.settings().introduced:
            browser.connection.spawn(
                welcome(browser.root, tap, self._user, in_front=not (self._voice.is_heard and urls))
            )
        while True:
            for request in self._instance.take_requests():
                await self._open(tap, request or [self._manager.link(once=True)])
            while not self._record_now.empty():
                await self._open(tap, [self._record_now.get()])
            await asyncio.sleep(_POLL_SECONDS)

    async def _open(self, tap: Tap, urls: Sequence[str]) -> None:
        for url in urls:
            try:
                await tap.open(url)
            except BrowserError as error:
                self._voice.say(f"A tab could not be opened: {error}")

    async def _alert_when_stopped(self, browser: Browser, tap: Tap) -> None:
        """One window each time recording stops. A user who closes it is not asked again."""
        while True:
            while not (problem := self._recorder.problem):
                await asyncio.sleep(_POLL_SECONDS)
            notice: Notice | None = None
            with contextlib.suppress(CdpError):
                notice = await show_stopped(browser.root, tap, problem)
            while self._recorder.problem:
                await asyncio.sleep(_POLL_SECONDS)
            if notice:
                await notice.close()


async def _close_leftovers(browser: Browser) -> None:
    """The first tab, and notices that were restored without their content."""
    with contextlib.suppress(CdpError):
        for target in (await browser.root.call("Target.getTargets"))["targetInfos"]:
            if target["url"] in (_FIRST_TAB, NOTICE_URL):
                browser.root.send("Target.closeTarget", targetId=target["targetId"])


def _restore_flags(profile: Path, crashed: bool) -> list[str]:
    """The browser's own session files bring the tabs back, each with its history."""
    # A browser that dies before it first saves its preferences takes the profile for new, and restores nothing.
    preferences = profile / "Default" / "Preferences"
    if crashed and not preferences.exists():
        write_private(preferences, b"{}")
    # Without the second flag, a crashed browser only offers to restore.
    return ["--restore-last-session", "--hide-crash-restore-bubble"] if crashed else []


def _wants_restart(profile: Path) -> bool:
    """After "Relaunch to update" or chrome://restart. The browser's own attempt fails, since it has no pipe."""
    try:
        return json.loads((profile / "Local State").read_bytes())["was"]["restarted"] is True
    except (OSError, ValueError, KeyError):
        return False
