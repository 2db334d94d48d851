"""The last few errors of recording, for every process to show. The file is no history: it holds no URL."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from filelock import FileLock

from revoir.home.user import User
from revoir.model import limits
from revoir.model.moments import DAY, now
from revoir.model.text import printable
from revoir.system.files import write_private

_URL = re.compile(r"\b[a-z][a-z0-9+.-]*://\S+", re.IGNORECASE)
_MESSAGE_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class LoggedError:
    message: str
    last: int
    times: int


class ErrorLog:
    def __init__(self, user: User) -> None:
        self._path = user.folder / "errors.json"
        self._lock = FileLock(user.folder / "errors.lock", timeout=1, mode=0o600)

    def recent(self) -> list[LoggedError]:
        """Newest first."""
        try:
            errors = [LoggedError(**fields) for fields in json.loads(self._path.read_bytes())]
            return [error for error in errors if error.last > now() - limits.ERROR_DAYS * DAY]
        except FileNotFoundError:
            return []
        except (ValueError, TypeError):
            return [LoggedError("The list of errors was damaged.", now(), 1)]

    def add(self, messages: Iterable[str]) -> None:
        """Never raises: the error may be that the disk is full, and the user is also told directly."""
        with contextlib.suppress(OSError), self._lock:
            errors = {error.message: error for error in reversed(self.recent())}
            for message in messages:
                message = printable(_URL.sub("(a URL)", message[:_MESSAGE_CHARACTERS]))
                earlier = errors.pop(message, None)
                errors[message] = LoggedError(message, now(), earlier.times + 1 if earlier else 1)
            kept = [asdict(error) for error in reversed(errors.values())][: limits.KEPT_ERRORS]
            write_private(self._path, json.dumps(kept).encode())

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
