"""Views that take a posted form, and what becomes of the typed text when they fail."""

import asyncio
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec.structs import replace

from revoir.model.errors import BadInputError, NotStoredError, RevoirError
from revoir.web.addresses import ID
from revoir.web.drafts import Draft, TypedField
from revoir.web.guard.access import local_path
from revoir.web.reader import READER, TYPED, Reader
from revoir.web.responses import is_navigation, redirect

_QUERY_FORMS = ("/go", "/purge")  # These are not posted, and their views show no mistakes themselves.


class StaleFormError(BadInputError):
    """The form comes back knowing the newer values, so that saving it again is a choice."""

    def __init__(self, fields: Sequence[str]) -> None:
        advice = "Check the form, and save again to keep what it shows."
        super().__init__(f"This was changed elsewhere since you opened the form: {', '.join(fields)}. {advice}")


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

    def edits(self, saved: Mapping[str, str]) -> dict[str, str]:
        """Those of the `saved` values that the user has changed. `was.NAME` is what a field first showed."""
        typed = {name: self.text(name).strip() for name in saved}
        was = dict(saved) | {name: self.text(f"was.{name}") for name in saved if self.all(f"was.{name}")}
        edits = {name: text for name, text in typed.items() if text not in (was[name], saved[name])}
        if stale := [f"{name} (it is now “{saved[name]}”)" for name in edits if was[name] != saved[name]]:
            raise StaleFormError(stale)
        return edits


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


@web.middleware
async def keep_typed(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A form that fails leads back to its page, with the cause and all that was typed; see `drafts`."""
    typed = request.get(TYPED) or _typed_query(request)
    if typed is None or not typed.address:
        return await handler(request)
    drafts, address, fields = request[READER].drafts, local_path(typed.address), typed.fields
    try:
        response = await handler(request)
    except RevoirError as error:
        if isinstance(error, NotStoredError) or not any(field.is_sent for field in fields):
            drafts.hold(Draft(address, fields))
            raise
        if isinstance(error, StaleFormError):
            fields = [replace(field, was=None) if field.is_sent else field for field in fields]
        drafts.hold(Draft(address, fields, str(error), has_failed=True))
        return redirect(address)
    if unsent := [field for field in fields if not field.is_sent]:
        drafts.hold(Draft(address, unsent))
    return response


def _typed_query(request: web.Request) -> Draft | None:
    if request.method != "GET" or request.path not in _QUERY_FORMS or not is_navigation(request):
        return None
    page = urlsplit(request.headers.get("Referer", ""))._replace(scheme="", netloc="").geturl()
    return Draft(page, [TypedField(request.path, name, value, is_sent=True) for name, value in request.query.items()])


def whole_number(text: str, problem: str) -> int:
    if not re.fullmatch(ID, text, re.ASCII):
        raise BadInputError(problem)
    return int(text)


def selected_ids(texts: Iterable[str]) -> list[int]:
    return [whole_number(text, "select at least one page.") for text in texts]
