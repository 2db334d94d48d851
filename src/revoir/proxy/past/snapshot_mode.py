"""The proxy's snapshot mode: whether a request is for the past, and which. Nothing here reaches an origin."""

import asyncio
from dataclasses import replace
from weakref import WeakKeyDictionary

from revoir.archive.archive import Archive
from revoir.home.mode import Stay, canonical_address
from revoir.model import limits
from revoir.model.addresses.commands import Command, Snapshot, Verb, named, parse_command, without_command
from revoir.model.addresses.urls import normalised
from revoir.model.errors import BadInputError, LimitError, NotStoredError, RevoirError
from revoir.model.http import purposes
from revoir.model.http.headers import Headers, header
from revoir.model.moments import END, Moment
from revoir.model.moments.parsing import parse_moment
from revoir.model.text import human_size
from revoir.model.values import Request
from revoir.proxy.accounts import ProxyClient
from revoir.proxy.past import pages
from revoir.proxy.past.answers import Past
from revoir.proxy.past.live_pages import LivePages
from revoir.proxy.past.origins import OpenOrigins, is_from_page
from revoir.proxy.wire.requests import ClientRequest, OwnResponse
from revoir.proxy.wire.targets import escaped
from revoir.record.privacy.filter import OWN_HEADER
from revoir.replay.snapshots import snapshot_for

# A page keeps the second, so the extension can read it in one that was open before it started. See background/tabs.js.
_MARKS = ((OWN_HEADER, "proxy"), ("Server-Timing", "revoir"))
_BACK_BY_SWITCH = "To go back to the live web, press “Back to live” in Revoir's manager, or ask for http://#current#."
_BACK_BY_MANAGER = "To go back to the live web, press “Back to live” in Revoir's manager."
_BACK_BY_LOGIN = "To go back to the live web, sign in to the proxy with your name alone, and ask for http://#current#."
_ONLY_LIVE = (
    "The proxy password crosses the network unencrypted, so it opens nothing that is stored. "
    "For the past, use the token, with the PAC address or the proxy's https:// address."
)

# For as long as the proxy holds the user's archive open.
_opened: WeakKeyDictionary[Archive, dict[str, OpenOrigins]] = WeakKeyDictionary()
_live: WeakKeyDictionary[Archive, dict[str, LivePages]] = WeakKeyDictionary()


def note_live(client: ProxyClient, request: Request) -> None:
    if purposes.is_from_browser(request):
        _live_pages(client).note(request)


def _live_pages(client: ProxyClient) -> LivePages:
    by_user = _live.setdefault(client.archive, {})
    if client.user.name not in by_user:
        by_user[client.user.name] = LivePages(client.user)
    return by_user[client.user.name]


def is_in_past(client: ProxyClient) -> bool:
    try:
        return client.only_past or client.modes.of(client.address) is not None
    except RevoirError:
        return True  # `answer` will tell the client why.


def may_answer(client: ProxyClient, target: str) -> bool:
    return "://#" in target[:9] or is_in_past(client)


def plain_target(target: str) -> str:
    """Where to go live when `answer` gives None."""
    address = without_command(target)
    return target if address == target else normalised(address) or address


async def answer(client: ProxyClient, request: ClientRequest, target: str) -> OwnResponse | None:
    """For a request that passes `may_answer`. None means: go live. An answer is marked, so that nothing records it."""
    response = await _answer(client, request, target)
    return response and replace(response, headers=(*response.headers, *_MARKS))


async def _answer(client: ProxyClient, request: ClientRequest, target: str) -> OwnResponse | None:
    headers = request.headers
    if client.only_live:
        return pages.page(headers, 403, "Not with this password", _ONLY_LIVE, _BACK_BY_MANAGER)
    try:
        command = parse_command(target, client.user.settings().clock)
        if command and (response := await asyncio.to_thread(_obey, client, command, headers)):
            return response
        if not (past := _past(client, None if command else header(headers, "accept-datetime"))):
            return None
        url = command.url if command and command.url else normalised(escaped(target)) or escaped(target)
        return await asyncio.to_thread(past.answer, Request(url, request.method, headers, await _body(request)))
    except NotStoredError as error:
        return pages.page(headers, 404, "Not seen", str(error))
    except BadInputError as error:
        return pages.page(headers, 400, "That cannot be done", str(error))
    except RevoirError as error:
        return pages.page(headers, 500, "Something went wrong", str(error))


def _obey(client: ProxyClient, command: Command, headers: Headers) -> OwnResponse | None:
    """None if the command's URL is still to be fetched."""
    if is_from_page(headers):
        return pages.page(headers, 403, "Refused", "A page cannot give the proxy a command. Type it yourself.")
    if command.verb is Verb.SEARCH:
        return pages.search(headers, client.archive, command.keys)
    if command.verb is Verb.INDEX and command.url:
        return pages.index(headers, client.archive, command.url, client.user.settings().clock)
    modes = client.modes
    if command.verb is Verb.CURRENT:
        modes.go_live(client.address)
    else:
        modes.enter(client.address, snapshot_for(client.archive, command))
    if command.url:
        return None
    if past := _past(client, None):
        return pages.page(headers, 200, "In the past", f"As of {named(past.snapshot.moment)}.", past.way_back)
    return pages.page(headers, 200, "Live", "Requests go to the live web again.")


def _past(client: ProxyClient, accept_datetime: str | None) -> Past | None:
    stay, clock = client.modes.of(client.address), client.user.settings().clock
    if client.only_past:
        stay = stay or Stay(Snapshot(Moment(END, clock=clock)), entered=0)
        if accept_datetime is not None:
            stay = replace(stay, snapshot=Snapshot(parse_moment(accept_datetime, clock)))
    if stay is None:
        return None
    way_back = _BACK_BY_LOGIN if client.only_past else _BACK_BY_SWITCH
    return Past(client.archive, stay.snapshot, _open_origins(client, stay), _live_pages(client), way_back)


def _open_origins(client: ProxyClient, stay: Stay) -> OpenOrigins:
    by_address = _opened.setdefault(client.archive, {})
    key = f"{client.user.name} {canonical_address(client.address)} {client.only_past}"
    if key not in by_address or by_address[key].entered != stay.entered:
        by_address[key] = OpenOrigins(stay.entered)
    return by_address[key]


async def _body(request: ClientRequest) -> bytes | None:
    body = bytearray()
    while chunk := await request.read_body():
        body += chunk
        if len(body) > limits.PARSED_BYTES:
            raise LimitError(f"in the past, a request's body has at most {human_size(limits.PARSED_BYTES)}.")
    return bytes(body) or None
