"""A library method as a route: its parameters as a struct, and its result as one value, a list or bytes."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from aiohttp import web
from msgspec import NODEFAULT, Meta, Struct, defstruct, field

from revoir.model import limits

PREFIX = "/api/v1/"
_Number = Annotated[int, Meta(ge=0, le=2**53 - 1)]  # What every reader of JSON holds exactly.
_PAGING = [("limit", Annotated[int, Meta(ge=1, le=limits.LISTED_ROWS)], 100), ("offset", _Number, 0)]


@dataclass(frozen=True)
class Endpoint:
    """`allows` says who may ask, beyond the guard. A parameter that takes a file or a function is never offered.

    `subject` gives what the method is called on, if that is not the library.
    """

    verb: Literal["GET", "POST"]
    path: str
    method: Callable[..., Any]
    allows: Callable[[web.Request], bool] | None = None
    subject: Callable[[web.Request], object] | None = None

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.method)

    @cached_property
    def row_type(self) -> Any:
        """None unless it reads a list. Rows of bytes are the pieces of a body."""
        result = self.signature.return_annotation
        [result] = getattr(result, "__orig_bases__", [result]) if inspect.isclass(result) else [result]
        row = get_args(result)[0] if get_origin(result) in (list, Iterator) else None
        return row if self.verb == "GET" or row is bytes else None

    @property
    def is_paged(self) -> bool:
        return self.row_type not in (None, bytes)

    @cached_property
    def parameters(self) -> type[Struct]:
        fields = {
            name: (name, offered, field(default=NODEFAULT if each.default is each.empty else each.default))
            for name, each in list(self.signature.parameters.items())[1:]
            if (offered := _json_type(each.annotation)) is not None
        }
        chosen = (fields | {each[0]: each for each in _PAGING if self.is_paged}).values()
        return defstruct(self.method.__name__, chosen, kw_only=True, forbid_unknown_fields=True, rename={"query": "q"})


def _json_type(annotation: Any) -> Any:
    """None for what is not offered."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        offered = list(filter(None, map(_json_type, parts)))
        return reduce(or_, offered) if offered else None
    if origin in (Iterable, Sequence):
        return list[_json_type(parts[0])]  # type: ignore[misc]
    if origin is Callable or annotation in (NoneType, datetime, Path):
        return None
    return _Number if annotation is int else annotation
