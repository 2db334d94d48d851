"""Reading a request's parameters, calling the library with them, and sending the result."""

import asyncio
import json
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.api.base import json_text
from revoir.model.errors import ArchiveError, BadInputError, BrowserError, DamageError, FileDamageError, ServiceError
from revoir.web.json_api.endpoints import Endpoint
from revoir.web.reader import READER
from revoir.web.responses import is_for_json_api, notice
from revoir.web.viewer.bodies import in_threads

_REMARKS, _REMARK_CHARACTERS = 10, 500  # Clients limit the size of headers.


async def answer(endpoint: Endpoint, request: web.Request) -> web.Response:
    if endpoint.allows and not endpoint.allows(request):
        return notice(request, 403, "Only for whoever started Revoir", "This is about the machine that it runs on.")
    return await asyncio.to_thread(_call, endpoint, request, _arguments(endpoint, request, await request.read()))


async def explaining(handler: Handler, request: web.Request) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.RequestPayloadError:
        raise BadInputError("the body is not encoded as its headers say.") from None
    except (DamageError, FileDamageError):
        raise
    except (ArchiveError, BrowserError, ServiceError, OSError) as error:
        return notice(request, 503, "That cannot be done now", str(error))


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    """For aiohttp's own refusals, such as of a method or of a body's size."""
    try:
        return await handler(request)
    except web.HTTPError as error:
        if not is_for_json_api(request):
            raise
        advice = f"Use {error.headers['Allow']}." if "Allow" in error.headers else error.text or ""
        response = notice(request, error.status, error.reason, advice)
        response.headers.update({name: value for name, value in error.headers.items() if name == "Allow"})
        return response


def _arguments(endpoint: Endpoint, request: web.Request, body: bytes) -> dict[str, Any]:
    is_post = endpoint.verb == "POST"
    try:
        if request.query if is_post else body:
            raise ValueError("a GET takes them in its query, and a POST as a JSON object in its body")
        given = json.loads(body or "{}", object_pairs_hook=_once) if is_post else _once(request.query.items())
        if not is_post and (visit := given.get("visit", "")).isascii() and visit.isdecimal():
            given["visit"] = int(visit)  # It may be an id or a URL, and a query has only text.
        parsed = msgspec.json.decode(msgspec.json.encode(given), type=endpoint.parameters, strict=is_post)
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise BadInputError(f"the parameters cannot be read: {error}.") from None
    return msgspec.structs.asdict(parsed)


def _once(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values = {}
    for name, value in pairs:
        if name in values:
            raise ValueError(f"`{name}` is given twice")
        values[name] = value
    return values


def _call(endpoint: Endpoint, request: web.Request, arguments: dict[str, Any]) -> web.Response:
    remarks: list[str] = []
    request[READER].drop_the_forgotten()
    library = endpoint.subject(request) if endpoint.subject else request[READER].library.remarking(remarks.append)
    if endpoint.is_paged:
        limit, offset = arguments.pop("limit"), arguments.pop("offset")
        if "offset" in endpoint.signature.parameters:
            rows = list(endpoint.method(library, **arguments, limit=limit + 1, offset=offset))
        else:
            rows = endpoint.method(library, **arguments)[offset : offset + limit + 1]
        following = str(request.url.update_query(offset=offset + limit)) if rows[limit:] else None
        response = web.json_response({"results": rows[:limit], "next": following}, dumps=json_text)
    elif endpoint.row_type is bytes:  # With no type, and as a download, it cannot run here.
        pieces = endpoint.method(library, **arguments)
        body = in_threads(chain(list(islice(pieces, 1)), pieces))  # Damage to a small body gets its status.
        response = web.Response(body=body, headers={"Content-Disposition": "attachment"})
    else:
        response = web.json_response(endpoint.method(library, **arguments), dumps=json_text)
    if remarks:
        response.headers["X-Revoir-Remarks"] = json.dumps([text[:_REMARK_CHARACTERS] for text in remarks[:_REMARKS]])
    return response
