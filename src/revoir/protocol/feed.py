"""An import's end of the protocol. Unlike an `Outbox` it has no thread: it waits instead of dropping, and it raises.

One batch is with the service while the caller reads the next. If the service goes away, it is started again and is
sent all that it had not confirmed.
"""

from collections.abc import Callable
from itertools import count

from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.errors import ServiceError
from revoir.model.http.body import Body
from revoir.protocol.channel import Channel, to_plain
from revoir.protocol.client import connect
from revoir.protocol.messages import Answer, Batch, Failed, Import, ImportedValue, Receipt, size_of
from revoir.protocol.outbox import Learnt

_BATCH_VALUES = 200
_BATCH_BYTES = 4 * limits.MIB
_POLL_SECONDS = 0.25
_ATTEMPTS = 5


def is_importable(url: str, settings: Settings) -> bool:
    return is_web(url) and len(url) <= limits.URL_CHARACTERS and not settings.excludes(url)


def is_attachment(url: str) -> bool:
    """Whether it names something that another tool made of a page, such as a screenshot."""
    return url.startswith(("urn:", "file:")) and len(url) <= limits.URL_CHARACTERS


class Feed:
    """For one thread. `waiting` is called while the service works, and may raise to stop the import."""

    def __init__(
        self, user: User, restore: bool, received: Callable[[Receipt], None], waiting: Callable[[], None]
    ) -> None:
        self._user, self._restore, self._received, self._waiting = user, restore, received, waiting
        self._learnt = Learnt()
        self._decisions: dict[str, int] = {}
        self._unsent: list[ImportedValue] = []
        self._unsent_bytes = 0
        self._sent: dict[int, ImportedValue] = {}
        self._numbers = count()
        self._channel: Channel | None = None
        self._is_answer_due = False
        self._refusal: Exception | None = None

    def add(self, value: ImportedValue) -> None:
        self._unsent.append(value)
        self._unsent_bytes += size_of(value)
        if len(self._unsent) >= _BATCH_VALUES or self._unsent_bytes >= _BATCH_BYTES:
            self.send(wait=False)

    def send(self, *, wait: bool) -> None:
        """With `wait`, until the service has answered."""
        for _ in range(_ATTEMPTS):
            self._channel = self._channel or self._connect()
            try:
                self._receive(self._channel, self._waiting)
                self._send(self._channel)
                if wait:
                    self._receive(self._channel, self._waiting)
                return
            except (EOFError, OSError):
                self._disconnect()
        self._refusal = ServiceError("the service ended again and again. Run the import again.")
        raise self._refusal

    def close(self) -> None:
        """Gives up what is unconfirmed. It waits until the secrets that were learnt late have been removed."""
        if self._refusal or not (self._channel or self._learnt.secrets):
            return
        for _ in range(_ATTEMPTS):
            self._unsent, self._sent = [], {}
            self._channel = channel = self._channel or self._connect()
            try:
                self._receive(channel)
                channel.send(Batch(is_last=True))
                self._is_answer_due = True
                self._receive(channel, is_last=True)
                return
            except (EOFError, OSError):
                continue
            finally:
                self._disconnect()

    def _connect(self) -> Channel:
        if self._refusal:
            raise self._refusal
        return connect(
            self._user, Import(self._learnt.secrets, self._learnt.rows_before, self._restore, self._decisions)
        )

    def _send(self, channel: Channel) -> None:
        bodies: list[Body] = []
        batch = Batch([to_plain(value, bodies) for value in self._unsent], len(bodies))
        self._sent |= {next(self._numbers): value for value in self._unsent}
        self._unsent, self._unsent_bytes = [], 0
        try:
            channel.send(batch)
            for body in bodies:
                channel.send_body(body)
        except BaseException:  # After half a message, nothing more can be said on this connection.
            self._disconnect()
            raise
        self._is_answer_due = True

    def _receive(self, channel: Channel, waiting: Callable[[], None] = lambda: None, is_last: bool = False) -> None:
        while self._is_answer_due:
            while not channel.has_message(_POLL_SECONDS):
                waiting()
            answer = channel.receive(Answer)
            self._is_answer_due = is_last and isinstance(answer, Receipt)  # These go on until the service has finished.
            if isinstance(answer, Failed):
                self._refusal = answer.error()
                self._disconnect()
                raise self._refusal
            if isinstance(answer, Receipt):
                self._learnt.add(answer)
                self._decisions |= answer.decisions
                for number in answer.done:
                    self._sent.pop(number, None)
                self._received(answer)

    def _disconnect(self) -> None:
        if self._channel:
            self._channel.close()
        self._unsent[:0] = self._sent.values()
        self._channel, self._sent, self._numbers, self._is_answer_due = None, {}, count(), False
