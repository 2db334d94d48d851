"""A visit in progress: it decides when its page has settled, and so which exchanges make up the version.

A page has settled once it has loaded and then asked for nothing for QUIET_SECONDS. What it asked for until then are
its components, apart from traffic that differs between two viewings of the same page: redirects, icons, beacons,
streams, shared workers' requests and polling.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from revoir.model.addresses.volatile import stable_key
from revoir.model.storage import StorageFound
from revoir.model.values import Environment, Exchange, Kind, Request, Role, Visit, Window
from revoir.record.recorder import Recorder

QUIET_SECONDS = 0.6
POLLING_SECONDS = 1.4
"""An API call that is made again within this time is polling, the first call too."""
LONGEST_SETTLING_SECONDS = 15
_SAVE_SECONDS = 0.7
_YIELDING_SECONDS = 0.7
_STEP_SECONDS = 0.05
_VOLATILE = re.compile(rb"0\.\d{6,}|(?<!\d)1\d{9}(?:\d{3})?(?:\.\d+)?(?!\d)")  # Math.random() and clock readings.


@dataclass(eq=False)
class _Calls:
    """The calls to one API before the page settled."""

    began: float = field(default_factory=time.monotonic)
    answered: bool = False
    polling: bool = False
    provisional: list[Exchange] = field(default_factory=list)
    """Stored as components before it was known whether this is polling. Without their bodies."""

    @property
    def undecided(self) -> bool:
        return not self.polling and time.monotonic() - self.began < POLLING_SECONDS


@dataclass(eq=False)
class Claim:
    """An open exchange's place in its visit."""

    role: Role
    calls: _Calls | None = None


@dataclass
class Presence:
    """Shared by the visits of one stay of a document in its tab."""

    left: float | None = None


class TabVisit:
    """Exchanges may come before `begin`, as a navigation's do. With `begin(None)` nothing is ever recorded."""

    def __init__(self, recorder: Recorder) -> None:
        self.visit: Visit | None = None
        self.begun = False
        self._loaded = False
        self._lull: asyncio.Event | None = None
        self.settled = False
        self.presence = Presence()
        self.asked: set[str] = set()
        """The URLs requested before it settled."""
        self.seen_from_start = False
        self.source: Exchange | None = None
        """Without the body."""
        self.last_request = time.monotonic()
        """Of those that could have been components, had they come in time."""
        self._last_activity = time.monotonic()
        self._recorder = recorder
        self._successor: TabVisit | None = None
        self._awaited: set[Claim] = set()
        self._calls: dict[int, _Calls] = {}
        self._held: list[tuple[Exchange, Claim]] = []
        self._storage: StorageFound | None = None
        self._saved: tuple[Visit | None, float] = (None, 0)

    @property
    def refused(self) -> bool:
        return self.begun and self.visit is None

    @property
    def complete(self) -> bool:
        """Settled, with the source and every component handed to the recorder."""
        may_change = any(calls.provisional and calls.undecided for calls in self._calls.values())
        return self.settled and not self._held and not may_change and all(claim.calls for claim in self._awaited)

    def begin(self, visit: Visit | None) -> None:
        self.visit, self.begun = visit, True
        self.save()
        self._release()

    def page_loaded(self) -> None:
        self._loaded = True
        self._end_lull()

    async def yield_to_page(self) -> None:
        """Lets a loading page have the processor for a moment: work that can wait is done together, afterwards."""
        if self._loaded or self.settled:
            return
        if self._lull is None:
            self._lull = asyncio.Event()
            asyncio.get_running_loop().call_later(_YIELDING_SECONDS, self._end_lull)
        await self._lull.wait()

    def _end_lull(self) -> None:
        if self._lull:
            self._lull.set()
        self._lull = None

    def successor(self) -> "TabVisit":
        """The next visit to the same document, which also needs whatever this one is still loading."""
        following = TabVisit(self._recorder)
        following.source = self.source
        if self.presence.left is None:
            following.presence, self._successor = self.presence, following
        return following

    def claim(self, request: Request, kind: Kind, role: Role) -> Claim:
        """Call when a request begins. `role` is the most that it can have."""
        claim = Claim(role)
        if not self.settled:
            self.asked.add(request.url)
        if kind is Kind.API and role is Role.COMPONENT:
            claim.calls = self._calls_like(request)
        if role is Role.COMPONENT and (self.settled or (claim.calls and claim.calls.polling)):
            claim.role = Role.EXTRA
        if role is not Role.EXTRA and not (claim.calls and claim.calls.polling):
            self.last_request = time.monotonic()
        if claim.role is not Role.EXTRA:
            self._awaited.add(claim)
            self._last_activity = time.monotonic()
        return claim

    def stop_awaiting(self, claim: Claim) -> None:
        if claim.calls:
            claim.calls.answered = True
        if claim in self._awaited:
            self._awaited.remove(claim)
            self._last_activity = time.monotonic()

    def withdraw(self, claim: Claim) -> None:
        """Its request is about to be claimed once more, which is not polling."""
        self.stop_awaiting(claim)
        if claim.calls:
            claim.calls.answered = False

    def store(self, exchange: Exchange, claim: Claim) -> None:
        self.stop_awaiting(claim)
        if claim.role is Role.SOURCE:
            self.source = replace(exchange, body=None)
        if self.begun:
            self._hand_over(exchange, claim)
        else:
            self._held.append((exchange, claim))

    async def settle(self, page_is_idle: Callable[[], Awaitable[None]]) -> None:
        """Returns once settled. A page that is busy running scripts is not quiet, so it is asked as well."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_SETTLING_SECONDS):
                while True:
                    while self._awaited or not self._loaded:
                        await asyncio.sleep(_STEP_SECONDS)
                    activity = self._last_activity
                    await page_is_idle()
                    await asyncio.sleep(QUIET_SECONDS)
                    await page_is_idle()
                    if activity == self._last_activity:
                        break
        self.settled = True
        self._hand_over_storage()

    def began_with(self, environment: Environment, storage: StorageFound | None) -> None:
        if self.visit:
            self.visit, self._storage = replace(self.visit, environment=environment), storage
            self._hand_over_storage()

    def _hand_over_storage(self) -> None:
        """It waits for the scripts, which tell the keys that the page may have read."""
        if self.visit and self._storage and self.settled:
            self._recorder.found_in_storage(self._storage, self.visit)
            self._storage = None

    def describe(self, *, title: str | None = None, window: Window | None = None) -> None:
        if self.visit:
            self.visit = replace(self.visit, title=title or self.visit.title, window=window or self.visit.window)

    def tick(self, dwell_seconds: float) -> None:
        if self.visit is None:
            return
        if dwell_seconds and self._recorder.allows(self.visit.url):
            self.visit = replace(self.visit, dwell_seconds=self.visit.dwell_seconds + dwell_seconds)
        if time.monotonic() - self._saved[1] > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self.visit and self.visit != self._saved[0]:
            self._recorder.visit(self.visit)
            self._saved = (self.visit, time.monotonic())

    def end(self) -> None:
        """The user moved on. Exchanges that are still open may yet be stored."""
        self.settled = self.begun = True
        self._end_lull()
        for calls in self._calls.values():
            calls.began = -POLLING_SECONDS
        self.save()
        self._release()
        self._hand_over_storage()

    def _calls_like(self, request: Request) -> _Calls | None:
        key = hash((request.method, stable_key(request.url, Kind.API), _VOLATILE.sub(b"", request.body or b"")))
        calls = self._calls.get(key)
        if calls is None:
            return None if self.settled else self._calls.setdefault(key, _Calls())
        if calls.answered:  # Two parts of a page that ask at the same time are not polling.
            if self.visit and calls.undecided:
                for exchange in calls.provisional:
                    self._recorder.make_extra(exchange, self.visit)
            calls.polling = True
        return calls

    def _release(self) -> None:
        held, self._held = self._held, []
        for exchange, claim in held:
            self.store(exchange, claim)

    def _hand_over(self, exchange: Exchange, claim: Claim) -> None:
        role = Role.EXTRA if claim.calls and claim.calls.polling else claim.role
        if self.visit:
            self._recorder.exchange(exchange, self.visit, role)
        if claim.calls and claim.calls.undecided and role is Role.COMPONENT:
            claim.calls.provisional.append(replace(exchange, body=None))
        if self._successor and role is not Role.EXTRA:
            shared = role is Role.SOURCE or exchange.kind in (Kind.SCRIPT, Kind.STYLE)
            self._successor.store(exchange, Claim(role if shared else Role.EXTRA))


async def wait_until(is_done: Callable[[], object], seconds: float, step: float = _STEP_SECONDS) -> bool:
    """False if `seconds` passed first."""
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(step)
    return True
