"""All that a client and the service say to each other. Each message of a client has one answer, or a stream of them."""

import builtins
import traceback
from collections.abc import Sequence
from typing import Any, Self

from msgspec import Struct, field

from revoir.model import errors
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import now
from revoir.model.storage import StorageFound, StorageWritten
from revoir.model.tally import ImportTally
from revoir.model.values import DroppedText, Exchange, Rendering, RenderingEnd, Role, Visit

VERSION = 1
_LINK_BYTES = 4096  # Linking a stored exchange to a visit takes about as long as storing so many.


class Message(Struct, tag=True, omit_defaults=True):
    pass


# What a source hands over. A visit comes before what belongs to it.


class Visited(Message):
    visit: Visit


class Exchanged(Message):
    exchange: Exchange
    visit: Visit | None = None
    role: Role = Role.EXTRA


class Previewed(Message):
    """It is not stored. The privacy filter learns its secrets, ahead of a visit whose address may repeat one."""

    exchange: Exchange


class PasswordTyped(Message):
    """It is not stored."""

    password: str
    url: str


class StreamGrew(Message):
    """The exchange's body is the next bytes of a stream that is still open."""

    exchange: Exchange
    visit: Visit | None
    offset: int


class StreamEnded(Message):
    exchange: Exchange


class MadeExtra(Message):
    """A component that was handed over earlier leaves its visit's version."""

    exchange: Exchange
    visit: Visit


class Rendered(Message):
    rendering: Rendering
    visit: Visit


class RenderingEnded(Message):
    end: RenderingEnd
    visit: Visit


class TextDropped(Message):
    dropped: DroppedText
    visit: Visit


class FoundInStorage(Message):
    """Send it after the visit's scripts, since only the keys that they name are kept."""

    storage: StorageFound
    visit: Visit


class WroteToStorage(Message):
    storage: StorageWritten
    visit: Visit


Value = (
    Visited
    | Exchanged
    | Previewed
    | PasswordTyped
    | StreamGrew
    | StreamEnded
    | MadeExtra
    | Rendered
    | RenderingEnded
    | TextDropped
    | FoundInStorage
    | WroteToStorage
)


# What an import hands over. What `is_copy` is another archive's, and is merged with what this one has of it.


class ImportedVisit(Message):
    visit: Visit
    tags: Sequence[str] = ()
    is_copy: bool = False
    revision: int = 0


class ImportedExchange(Message):
    """What `was_kept` comes from a Revoir archive, and so has passed a media limit already."""

    exchange: Exchange
    visit: Visit | None = None
    role: Role = Role.EXTRA
    is_copy: bool = False
    was_kept: bool = False
    is_counted: bool = True


class ImportedRendering(Message):
    rendering: Rendering
    visit: Visit
    is_copy: bool = False


class CopyEnded(Message):
    """All that belongs to this copy of a visit has been handed over."""

    visit: Visit


class Marked(Message):
    """The marks of the page that the visits with these `uids` were to."""

    uids: Sequence[bytes]
    pinned: bool
    tags: Sequence[str]
    note: str
    note_changed: int
    mutes: Sequence[tuple[str, bool]]


class Placed(Message):
    """What was worked out for a stored document of a WARC: `roles` has, by their ids, the exchanges of its visit."""

    source_id: int
    uid: bytes | None = None
    roles: dict[int, Role] = {}
    wanted: set[int] = set()
    frame_ids: list[int] = []


class Surplus(Message):
    """Records of a WARC that the archive has in a better form. Those that no visit holds are removed."""

    exchange_ids: Sequence[int]


class CaughtUp(Message):
    """The service holds values back, in case a later one shows a secret in them. This has them all stored."""

    unites_duplicates: bool = False


ImportedValue = (
    ImportedVisit
    | ImportedExchange
    | ImportedRendering
    | TextDropped
    | CopyEnded
    | Marked
    | Placed
    | Surplus
    | CaughtUp
)


def size_of(value: Value | ImportedValue) -> int:
    """About how much memory it takes, and how much work."""
    match value:
        case Rendered(rendering) | ImportedRendering(rendering):
            return len(rendering.html)
        case TextDropped(dropped):
            return len(dropped.text)
        case FoundInStorage(storage) | WroteToStorage(storage):
            return storage.size
        case Placed():
            return len(value.roles) * _LINK_BYTES
    if not (exchange := getattr(value, "exchange", None)):
        return 0
    return len(exchange.request.body or b"") + min(exchange.body.size if exchange.body else 0, CHUNK_BYTES)


class Batch(Message):
    """Each of `values` is a `Value`, and is numbered by its place on the connection, from 0.

    `problem` is the source's own reason for not recording. The last batch is answered once all has been stored.
    """

    values: list[Any] = []
    large_bodies: int = 0
    problem: str | None = None
    is_last: bool = False


class LearntSecret(Struct, array_like=True, frozen=True):
    site: str
    value: str
    kind: str


class Receipt(Message):
    """What has happened since the last one. Values that are `done` were stored, left out, or counted in `lost`."""

    done: list[int] = []
    lost: int = 0
    problem: str | None = None
    is_refused: bool = False  # A write has failed, and will be tried again.
    notices: list[str] = []
    learnt: list[LearntSecret] = []
    rows_before: dict[str, int] | None = None
    tally: ImportTally | None = None  # Of an import, as are `decisions`.
    decisions: dict[str, int] = {}


# What a connection is for.


class Record(Message):
    """A source that connects again gives back what its receipts told it, since secrets are kept in memory alone."""

    learnt: list[LearntSecret] = []
    rows_before: dict[str, int] | None = None


class Import(Record):
    """A source whose values are each an `ImportedValue`. A batch is answered once all that is due has been stored.

    With `restore`, what was forgotten is taken in too. `decisions` gives back those of all its receipts. `began` is a
    time, and stays the same when it connects again. It tells this import from all others.
    """

    restore: bool = False
    decisions: dict[str, int] = {}
    began: int = field(default_factory=now)


class Attend(Message):
    """A reader that wants the background work done. It sends empty batches."""


class Call(Message):
    function: str
    arguments: dict[str, Any]
    environment: dict[str, str]


class Unlock(Message):
    """Keeps the user's archive open, and so the service running, until it is stopped."""


class AskStatus(Message):
    pass


class Stop(Message):
    """The connection is closed once the service has ended. An installed one that is `to_restart` comes back."""

    to_restart: bool = False


class YieldPort(Message):
    """An installed service gives the manager's port to `revoir serve`, and takes it back when it is free."""


Purpose = Record | Import | Attend | Call | Unlock | AskStatus | Stop | YieldPort


class Hello(Message):
    """`purpose` is a `Purpose`. It is read only if the versions agree."""

    version: int
    user: str
    purpose: Any
    passphrase: str | None = None
    release: int = 0


class Welcome(Message):
    """Until this has come, the service has done nothing, and the client may try again."""


class Item(Message):
    value: Any


class Returned(Message):
    value: Any = None


class UserStatus(Struct):
    sources: int
    problem: str | None
    kept_open_for: str | None
    imports: int = 0  # Of the sources.


class ServiceStatus(Struct):
    pid: int
    started: int
    is_installed: bool
    users: dict[str, UserStatus]


class Failed(Message):
    """`kind` names a class in `revoir.model.errors`, or OSError. Anything else is a fault, given as its traceback."""

    kind: str
    arguments: list[Any]
    is_on_opening: bool = False

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, errors.RevoirError):
            kind = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
            return cls(kind.__name__, [str(error)], getattr(error, "is_on_opening", False))
        if isinstance(error, OSError) and error.errno:
            return cls("OSError", [error.errno, error.strerror, error.filename and str(error.filename)])
        return cls("RuntimeError", ["".join(traceback.format_exception(error))])

    def error(self) -> Exception:
        error: Exception = (getattr(errors, self.kind, None) or getattr(builtins, self.kind))(*self.arguments)
        if isinstance(error, errors.FileDamageError):
            error.is_on_opening = self.is_on_opening
        return error


Answer = Welcome | Receipt | Item | Returned | Failed
