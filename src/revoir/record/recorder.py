"""The one way in. Callers hand over raw values and never wait; `WriterThread` does the rest."""

from collections.abc import Callable
from typing import Self

from revoir.archive.archive import Archive
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import host_of, is_loopback, is_web, port_of
from revoir.model.errors import RevoirError
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import now
from revoir.model.values import DroppedText, Exchange, Rendering, RenderingEnd, Role, Visit
from revoir.record.intake.open_screens import OpenScreens
from revoir.record.intake.open_streams import Unfinished
from revoir.record.intake.person import own_provenance
from revoir.record.intake.quota import Room
from revoir.record.intake.writer_thread import WriterThread, never_failing
from revoir.record.intake.writes import Intake, Write
from revoir.record.privacy.filter import PrivacyFilter, is_own_response, may_teach
from revoir.record.privacy.hindsight import Hindsight
from revoir.record.privacy.late_secrets import LateSecrets

_BUSY_MS = 1000


class Recorder:
    """`notify` is told, on any thread, when recording stops or resumes. Record a visit before what belongs to it."""

    def __init__(self, user: User, notify: Callable[[str], None] = lambda _: None) -> None:
        self._user = user
        self.clock: Callable[[], int] = now
        """When what is being handed over happened. That is long ago if Revoir was suspended."""
        self._own_ports: set[int] = set()
        user.settings()  # A broken file is reported now, not as silence later.
        self._archive = Archive.open(user.archive_path, _BUSY_MS)
        hindsight = Hindsight(self._archive, self._after_this_batch)
        late_secrets = LateSecrets(self._archive)
        self._privacy = PrivacyFilter(self._archive.secrets, hindsight.look_back, late_secrets.learnt)
        self._intake = Intake(self._privacy, hindsight)
        notify = never_failing(notify)
        self._room = Room(self._archive, user, notify)
        self._writer = WriterThread(self._archive, user, notify, self._room, late_secrets)
        self._screens = OpenScreens(self._archive)
        self._unfinished = Unfinished(self._archive, self._privacy)
        if self._unfinished.were_left and not self.problem:
            self._writer.submit(self._unfinished.recovery)

    def _after_this_batch(self, work: Callable[[], None]) -> None:
        self._writer.submit(work)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._writer.close()
        self._archive.close()

    def flush(self) -> None:
        """Waits until all that was handed over is stored, or the archive has refused it."""
        self._writer.flush()

    def catch_up(self) -> None:
        """Waits, a few seconds at most, until what was handed over just now can be read."""
        self._writer.catch_up()

    @property
    def problem(self) -> str | None:
        """Why recording has stopped, if it has."""
        return self._writer.problem

    @property
    def is_idle(self) -> bool:
        """Whether nothing waits to be stored."""
        return self._writer.is_idle

    @property
    def is_behind(self) -> bool:
        """Whether storing works, but so much is waiting that a caller that can slow down should."""
        return self._writer.is_behind

    @property
    def lost(self) -> int:
        """How many values could not be stored."""
        return self._writer.lost

    def report_error(self, message: str) -> None:
        """Passes it to `notify`, and keeps it among the recent errors."""
        self._writer.report_error(message)

    def report_fault(self, error: Exception) -> None:
        """For a bug that cost one item."""
        self._writer.report_fault(error)

    def ignore_port(self, port: int) -> None:
        self._own_ports.add(port)

    def allows(self, url: str) -> bool:
        return self._settings_if_allowed(url) is not None

    def media_limit(self, url: str) -> int:
        """The bytes of audio and video kept for one visit to this page."""
        settings = self._settings_if_allowed(url)
        return settings.media_limit(url) if settings else 0

    def _settings_if_allowed(self, *urls: str) -> Settings | None:
        try:
            settings, pauses = self._user.settings(), self._user.ended_pauses()
        except (RevoirError, OSError) as error:
            # Without the list of excluded sites, nothing is safe to record.
            self._writer.report_settings(str(error))
            return None
        self._writer.report_settings(None)
        for url in set(urls):
            if self._refuses(url, settings):
                return None
        # One that seems to end in the future would stop recording after the clock was set back.
        was_paused = any(since <= self.clock() < until <= now() for since, until in pauses)
        return None if settings.paused or was_paused else settings

    def _refuses(self, url: str, settings: Settings) -> bool:
        if not is_web(url) or len(url) > limits.URL_CHARACTERS or settings.excludes(url):
            return True
        return bool(self._own_ports) and port_of(url) in self._own_ports and is_loopback(host_of(url))

    def visit(self, visit: Visit) -> None:
        if settings := self._settings_if_allowed(visit.url):
            self._writer.submit(lambda: self._intake.visit(visit, own_provenance(self._user, settings)))

    def learn(self, source: Exchange) -> None:
        """Stores nothing. Call it before the visit, so that the filter knows the secrets of its source in time."""
        if may_teach(source):
            self._writer.submit(lambda: self._privacy.learn(source))

    def typed_password(self, password: str, url: str) -> None:
        """It is not stored. The filter learns it even in a pause, since a page may repeat it afterwards."""
        self._writer.submit(lambda: self._privacy.learn_password(password, url))

    def exchange(self, exchange: Exchange, visit: Visit | None = None, role: Role = Role.EXTRA) -> None:
        settings = self._settings_if_allowed(exchange.request.url, *([visit.url] if visit else []))
        if settings and not is_own_response(exchange.headers):
            held = len(exchange.request.body or b"") + (exchange.body.bytes_in_memory if exchange.body else 0)
            self._writer.submit(lambda: self._prepared(exchange, visit, role, settings), held)

    def _prepared(self, exchange: Exchange, visit: Visit | None, role: Role, settings: Settings) -> Write | None:
        if self._unfinished.was_deleted(exchange):
            return None
        return self._intake.exchange(self._room.fitted(exchange), visit, role, settings)

    def piece(self, exchange: Exchange, visit: Visit | None, offset: int) -> None:
        """Its body is the next bytes of a stream that is still open. They are kept, for a crash, until `ended`."""
        settings = self._settings_if_allowed(exchange.request.url, *([visit.url] if visit else []))
        if settings and exchange.body and not is_own_response(exchange.headers):
            self._writer.submit(lambda: self._unfinished.piece(exchange, visit, offset, settings), exchange.body.size)

    def ended(self, exchange: Exchange) -> None:
        """Drops the pieces of a stream, once it has been handed over whole. With a large body, this waits for that."""
        if exchange.body and exchange.body.size > CHUNK_BYTES:  # Later work would overtake it.
            self.catch_up()
        if settings := self._settings_if_allowed(exchange.request.url):
            self._writer.submit(lambda: self._unfinished.end(exchange, settings))

    def make_extra(self, exchange: Exchange, visit: Visit) -> None:
        """Takes a component that was handed over earlier out of its visit's version."""
        if self._settings_if_allowed(exchange.request.url, visit.url):
            self._writer.submit(lambda: self._intake.make_extra(exchange, visit))

    def rendering(self, rendering: Rendering, visit: Visit) -> None:
        if self.allows(visit.url):
            self._writer.submit(lambda: self._prepared_rendering(rendering, visit), len(rendering.html))

    def _prepared_rendering(self, rendering: Rendering, visit: Visit) -> Write | None:
        kept = self._screens.rendering(rendering, visit.uid)
        return self._intake.rendering(kept, visit) if kept else None

    def rendering_ended(self, end: RenderingEnd, visit: Visit) -> None:
        if self.allows(visit.url):
            self._writer.submit(lambda: self._intake.rendering_ended(end, visit))

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> None:
        if self.allows(visit.url):
            self._writer.submit(lambda: self._prepared_text(dropped, visit), len(dropped.text))

    def _prepared_text(self, dropped: DroppedText, visit: Visit) -> Write | None:
        kept = self._screens.dropped_text(dropped, visit.uid)
        return self._intake.dropped_text(kept, visit) if kept else None
