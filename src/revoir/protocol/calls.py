"""Functions that write to an archive, and so run in the service wherever they are called.

    @in_service
    def pin(job: Job, page_ids: list[int]) -> int: ...

    pin(user, [1, 2])

Arguments and results travel by their annotations, as any type that msgspec converts, or a Path. A generator's items
arrive as it makes them, and it is closed when its caller goes away. A RevoirError or OSError is raised in the caller.
"""

import importlib
import inspect
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, get_args, get_type_hints

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.errors import ArchiveBusyError, ServiceError, UnwritableError
from revoir.protocol.channel import from_plain
from revoir.protocol.client import connect
from revoir.protocol.messages import Answer, Call, Failed, Item, Returned
from revoir.system.environment import handed_over

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

REFUSALS = (ArchiveBusyError, UnwritableError, ServiceError, OSError)  # A read carries on after these.

_functions: dict[str, Callable[..., Any]] = {}


class Shared:
    """The objects of which one open archive has exactly one, such as its indexer. Each is made from a `Job`."""

    def __init__(self) -> None:
        self._made: dict[Callable[[Job], Any], Any] = {}
        self._making = threading.RLock()

    def get(self, kind: "Callable[[Job], _Result]", job: "Job") -> _Result:
        with self._making:
            if kind not in self._made:
                self._made[kind] = kind(job)
            return cast(_Result, self._made[kind])

    def close(self) -> None:
        for made in reversed(self._made.values()):
            if hasattr(made, "close"):
                made.close()


@dataclass(frozen=True, slots=True)
class Job:
    """What work in the service is given. `environment` is the caller's: see `handed_over`."""

    user: User
    archive: Archive
    environment: Mapping[str, str] = field(default_factory=dict)
    shared: Shared = field(default_factory=Shared)

    def one(self, kind: "Callable[[Job], _Result]") -> _Result:
        return self.shared.get(kind, self)


def owner_of(archive: Archive) -> User:
    """For a read that finds derived data outstanding, and so has to ask the service after all."""
    folder = archive.path.parents[1]
    return User(folder.parents[1], folder.name)


def in_service(
    function: Callable[Concatenate[Job, _Arguments], _Result],
) -> Callable[Concatenate[User, _Arguments], _Result]:
    name = f"{function.__module__}:{function.__name__}"
    _functions[name] = function

    @wraps(function)
    def call(user: User, /, *positional: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        _, *given = inspect.signature(function).bind(cast(Job, None), *positional, **named).arguments.items()
        answers, kind = _answers(user, Call(name, dict(given), handed_over())), get_type_hints(function)["return"]
        if inspect.isgeneratorfunction(function):
            return cast(_Result, _items(answers, get_args(kind)[0]))
        (returned,) = answers
        return cast(_Result, from_plain(returned.value, kind))

    return call


def _items(answers: Iterator[Item | Returned], kind: Any) -> Iterator[object]:
    return (from_plain(answer.value, kind) for answer in answers if isinstance(answer, Item))


def _answers(user: User, call: Call) -> Iterator[Item | Returned]:
    with closing(connect(user, call)) as channel:
        answer = None
        while not isinstance(answer, Returned):
            try:
                answer = channel.receive(Answer)
            except (EOFError, OSError):
                raise ServiceError("the service ended before it had finished. Try again.") from None
            if isinstance(answer, Failed):
                raise answer.error()
            yield answer


def run_call(call: Call, job: Job) -> Generator[Item | Returned, None, None]:
    """The service's end. It runs nothing but a function that is marked `in_service`."""
    if (module := call.function.partition(":")[0]).startswith("revoir."):
        importlib.import_module(module)
    if not (function := _functions.get(call.function)):
        raise ServiceError("Revoir has been upgraded since this program started. Start it again.")
    kinds = get_type_hints(function)
    result = function(job, **{name: from_plain(plain, kinds[name]) for name, plain in call.arguments.items()})
    if inspect.isgenerator(result):
        with closing(result):
            yield from map(Item, result)
        result = None
    yield Returned(result)
