"""An import's end of the protocol. Unlike an `Outbox` it has no thread: it waits instead of dropping, and it raises.

One batch is with the service while the caller reads the next. If the service goes away, it is started again and is
sent all that it had not confirmed.
"""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable

from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.errors import ServiceError
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.protocol.channel import Channel, to_plain
from revoir.protocol.messages import Batch, Import, ImportedValue, LearntSecret, Receipt, size_of
from revoir.protocol.outbox import Source

_BATCH_VALUES = 200
_BATCH_BYTES = 4 * limits.MIB
_ATTEMPTS = 5


def is_importable(url: str, settings: Settings) -> bool:
    return is_web(url) and len(url) <= limits.URL_CHARACTERS and not settings.excludes(url)


def is_attachment(url: str) -> bool:
    """Whether it names something that another tool made of a page, such as a screenshot."""
    return url.startswith(("urn:", "file:")) and len(url) <= limits.URL_CHARACTERS


class Feed(Source[ImportedValue]):
    """For one thread."""

    def __init__(self, user: User, restore: bool) -> None:
        super().__init__(user)
        self._restore = restore
        self._decisions: dict[str, int] = {}
        self._began = now()
        self._unsent_bytes = 0
        self._refusal: Exception | None = None

    def add(self, value: ImportedValue) -> None:
        self._unsent.append(value)
        self._unsent_bytes += size_of(value)
        if len(self._unsent) >= _BATCH_VALUES or self._unsent_bytes >= _BATCH_BYTES:
            self._round(wait=False)

    def close(self) -> None:
        """Gives up what is unconfirmed. It waits until the secrets that were learnt late have been removed."""
        if self._refusal or not (self._channel or self._learnt):
            return
        for _ in range(_ATTEMPTS):
            self._unsent.clear()
            self._sent.clear()
            channel = self._connected()
            try:
                self._await_answer(channel, lambda: None)
                self._send(channel, Batch(is_last=True))
                self._await_answer(channel, lambda: None, is_last=True)
                return
            except (EOFError, OSError):
                continue
            finally:
                self._disconnect()

    @abstractmethod
    def _waiting(self) -> None:
        """Called while the service works. It may raise to stop the import."""

    def _purpose(self, secrets: list[LearntSecret]) -> Import:
        if self._refusal:
            raise self._refusal
        return Import(secrets, self._rows_before, self._restore, self._decisions, self._began)

    def _take(self, receipt: Receipt) -> None:
        self._decisions |= receipt.decisions
        for number in receipt.done:
            self._sent.pop(number, None)

    def _round(self, *, wait: bool) -> None:
        """With `wait`, until the service has answered."""
        for _ in range(_ATTEMPTS):
            channel = self._connected()
            try:
                self._await_answer(channel, self._waiting)
                self._send_unsent(channel)
                if wait:
                    self._await_answer(channel, self._waiting)
                return
            except (EOFError, OSError):
                self._disconnect()
        self._refusal = ServiceError("the service ended again and again. Run the import again.")
        raise self._refusal

    def _send_unsent(self, channel: Channel) -> None:
        bodies: list[Body] = []
        batch = Batch([to_plain(value, bodies) for value in self._unsent], len(bodies))
        self._sent |= {next(self._numbers): value for value in self._unsent}
        self._unsent, self._unsent_bytes = deque(), 0
        try:
            self._send(channel, batch, bodies)
        except BaseException:  # After half a message, nothing more can be said on this connection.
            self._disconnect()
            raise

    def _await_answer(self, channel: Channel, waiting: Callable[[], None], is_last: bool = False) -> None:
        if failed := self._receive(channel, waiting, is_last):
            self._refusal = failed.error()
            self._disconnect()
            raise self._refusal
