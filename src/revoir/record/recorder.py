"""A source's way in. Callers hand over raw values and never wait; what may be recorded goes on to the service."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import host_of, is_loopback, is_web, port_of
from revoir.model.errors import RevoirError
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import now
from revoir.model.storage import StorageFound, StorageWritten
from revoir.model.values import DroppedText, Exchange, Rendering, RenderingEnd, Role, Visit
from revoir.protocol import messages
from revoir.protocol.outbox import Outbox
from revoir.record.privacy.filter import is_own_response, may_teach
from revoir.system.folders import risk_of_location


class Recorder(Outbox):
    """`notify` is told, on any thread, when recording stops or resumes. Record a visit before what belongs to it."""

    def __init__(self, user: User, notify: Callable[[str], None] = lambda _: None) -> None:
        self.clock: Callable[[], int] = now
        """When what is being handed over happened. That is long ago if Revoir was suspended."""
        self._own_ports: set[int] = set()
        user.settings()  # A broken file is reported now, not as silence later.
        super().__init__(user, notify)
        if risk := risk_of_location(user.archive_path):
            self.report_error(risk)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ignore_port(self, port: int) -> None:
        self._own_ports.add(port)

    def allows(self, url: str, visit: Visit | None = None) -> bool:
        return self._settings_if_allowed(url, visit.url if visit else url) is not None

    def allows_all_of(self, origin: str) -> bool:
        """For when nothing tells which of its pages is asking."""
        settings = self._settings_if_allowed(origin)
        return settings is not None and not settings.excludes_part_of(origin)

    @property
    def is_paused(self) -> bool:
        return self._settings_if_allowed() is None

    @property
    def resumed_at(self) -> int:
        """When the last pause ended, or 0. Nothing is recorded while the settings cannot be read."""
        try:
            return max((until for _, until in self._user.ended_pauses() if until <= now()), default=0)
        except (RevoirError, OSError):
            return now()

    def media_limit(self, url: str) -> int:
        """The bytes of audio and video kept for one visit to this page."""
        settings = self._settings_if_allowed(url)
        return settings.media_limit(url) if settings else 0

    def _settings_if_allowed(self, *urls: str) -> Settings | None:
        try:
            settings, pauses = self._user.settings(), self._user.ended_pauses()
        except (RevoirError, OSError) as error:
            # Without the list of excluded sites, nothing is safe to record.
            self.report_settings(str(error))
            return None
        self.report_settings(None)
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
        if self.allows(visit.url):
            self.add(messages.Visited(visit))

    def learn(self, source: Exchange) -> None:
        """Stores nothing. Call it before the visit, so that the filter knows the secrets of its source in time."""
        if may_teach(source):
            self.add(messages.Previewed(replace(source, body=None)), len(source.request.body or b""))

    def typed_password(self, password: str, url: str) -> None:
        """It is not stored. The filter learns it even in a pause, since a page may repeat it afterwards."""
        self.add(messages.PasswordTyped(password, url))

    def exchange(self, exchange: Exchange, visit: Visit | None = None, role: Role = Role.EXTRA) -> None:
        if self.allows(exchange.request.url, visit) and not is_own_response(exchange.headers):
            held = len(exchange.request.body or b"") + (exchange.body.bytes_in_memory if exchange.body else 0)
            self.add(messages.Exchanged(exchange, visit, role), held)

    def piece(self, exchange: Exchange, visit: Visit | None, offset: int) -> None:
        """Its body is the next bytes of a stream that is still open. They are kept, for a crash, until `ended`."""
        if self.allows(exchange.request.url, visit) and exchange.body and not is_own_response(exchange.headers):
            self.add(messages.StreamGrew(exchange, visit, offset), exchange.body.size)

    def ended(self, exchange: Exchange) -> None:
        """Drops the pieces of a stream, once it has been handed over whole. With a large body, this waits for that."""
        if exchange.body and exchange.body.size > CHUNK_BYTES:  # Later work would overtake it.
            self.catch_up()
        if self.allows(exchange.request.url):
            self.add(messages.StreamEnded(replace(exchange, body=None)))

    def make_extra(self, exchange: Exchange, visit: Visit) -> None:
        """Takes a component that was handed over earlier out of its visit's version."""
        if self.allows(exchange.request.url, visit):
            self.add(messages.MadeExtra(replace(exchange, body=None), visit))

    def rendering(self, rendering: Rendering, visit: Visit) -> None:
        if self.allows(visit.url):
            self.add(messages.Rendered(rendering, visit), len(rendering.html))

    def rendering_ended(self, end: RenderingEnd, visit: Visit) -> None:
        if self.allows(visit.url):
            self.add(messages.RenderingEnded(end, visit))

    def found_in_storage(self, found: StorageFound, visit: Visit) -> None:
        if self.allows(visit.url):
            self.add(messages.FoundInStorage(found, visit), found.size)

    def wrote_to_storage(self, written: StorageWritten, visit: Visit) -> None:
        """A document that has lived through a pause may write down at any time what it saw then."""
        if self.allows(visit.url) and self.resumed_at <= written.since:
            self.add(messages.WroteToStorage(written, visit), written.size)

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> None:
        if self.allows(visit.url):
            self.add(messages.TextDropped(dropped, visit), len(dropped.text))
