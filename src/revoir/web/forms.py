"""Views that take a posted form."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.model.errors import BadInputError
from revoir.web.reader import READER, Reader


@dataclass(frozen=True)
class Form:
    request: web.Request
    pairs: list[tuple[str, str]]

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name]

    def text(self, name: str) -> str:
        """A missing field is an error, since an empty note or filter has a meaning of its own."""
        if not (values := self.all(name)):
            raise BadInputError(f"the form has no “{name}”.")
        return values[0]


async def read_form(request: web.Request) -> Form:
    try:
        posted = await request.post()
    except (ValueError, LookupError) as error:
        raise BadInputError(f"the form cannot be read: {error}") from None
    return Form(request, [(name, value) for name, value in posted.items() if isinstance(value, str)])


def form_view(function: Callable[[Form, Reader], web.Response]) -> Handler:
    """Read the form, then run the view on a worker thread."""

    @functools.wraps(function)
    async def handler(request: web.Request) -> web.Response:
        return await asyncio.to_thread(function, await read_form(request), request[READER])

    return handler
