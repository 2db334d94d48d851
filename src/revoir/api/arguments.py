"""Holds a script's arguments to the library's annotations, so that a slip is named before anything is done."""

import inspect
import os
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, TypeVar, Union, get_args, get_origin

from revoir.model.errors import BadInputError

_Class = TypeVar("_Class", bound=type)
_LARGEST_NUMBER = 2**63 - 1  # SQLite's.


def checking_arguments(library: _Class) -> _Class:
    for name, method in inspect.getmembers_static(library, inspect.isfunction):
        if not name.startswith("_"):
            setattr(library, name, _checking(method))
    return library


def _checking(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def checked(*positional: object, **named: object) -> object:
        call = inspect.signature(method).bind(*positional, **named)
        for name, value in list(call.arguments.items())[1:]:
            parameter = call.signature.parameters[name]
            try:
                if parameter.kind is parameter.VAR_POSITIONAL:
                    call.arguments[name] = [one for each in value for one in _each_fitted(each, parameter.annotation)]
                else:
                    call.arguments[name] = _fitted(value, parameter.annotation)
            except _MisfitError:
                wanted = re.sub(r"(\w+\.)+", "", inspect.formatannotation(parameter.annotation))
                raise BadInputError(
                    f"{method.__name__}() takes {wanted} as `{name}`, not {reprlib.repr(value)}."
                ) from None
        return method(*call.args, **call.kwargs)

    return checked


class _MisfitError(Exception):
    pass


def _fitted(value: Any, annotation: Any) -> Any:
    """A text may stand for a path, a date for its day, and one value for a list of one."""
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        for part in parts:
            with suppress(_MisfitError):
                return _fitted(value, part)
    elif kind in (Iterable, Sequence, Collection):
        return _each_fitted(value, parts[0])
    elif kind is Path and isinstance(value, str | os.PathLike):
        return Path(value)
    elif kind is str and type(value) is date:
        return value.isoformat()
    elif _is_a(value, kind):
        return value
    raise _MisfitError


def _each_fitted(values: Any, annotation: Any) -> list[Any]:
    with suppress(_MisfitError):
        return [_fitted(values, annotation)]
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise _MisfitError
    return [_fitted(value, annotation) for value in values]


def _is_a(value: object, kind: Any) -> bool:
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool) and abs(value) <= _LARGEST_NUMBER
    if kind is BinaryIO:
        return hasattr(value, "seek")
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)
