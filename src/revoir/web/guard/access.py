"""Who may ask. Every request passes these checks, in this order, before any route is looked at:

1. Its Host is this listener's, so a name that was rebound to 127.0.0.1 gets nothing.
2. No other origin sent it. Another port of 127.0.0.1 is the same *site*, so SameSite cookies do not see to that.
3. It has a credential. Only the PAC file, which browsers fetch without one, needs none. A read-only token counts only
   in the Authorization header, and only for what changes nothing.
4. If it writes on the strength of the cookie, it names this origin.
5. If it comes from one of the manager's pages, that page was made for the same user; see `stamps`.
6. If it is for the common archive, it is a member's and only reads. That archive has a port of its own, so that no
   link or form of one archive can ever be taken for the other's.

A refusal is the same whatever the archive holds.
"""

import asyncio
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace

from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.api.service import ServiceControl
from revoir.home.group import group_of
from revoir.home.proxy_password import is_overheard
from revoir.home.user import User
from revoir.model.errors import PassphraseError, RevoirError
from revoir.proxy.live.reach import is_local_client, is_this_machine
from revoir.system.peers import peer_account
from revoir.web import drafts
from revoir.web.guard import stamps
from revoir.web.guard.sign_in import SignIn
from revoir.web.reader import COMMON_PORT, EXPOSURE, READER, READERS, RUN, SENDER, TYPED
from revoir.web.responses import is_for_json_api, is_navigation, json_error, notice, redirect, render, wants_html
from revoir.web.upkeep.proxy_setup import PAC_PATH, pac_file

SIGN_IN_PATH = "/sign-in"
UNLOCK_PATH = "/unlock"
COMMON_ENTRY_PATH = "/enter"
# Even by GET, these use up a download, fetch and record pages or show a webhook, and make the authority.
_MORE_THAN_READING = ("/export/", "/rules", "/setup/")
_IS_READ_ONLY = web.RequestKey("is_read_only", bool)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    names = request.app[EXPOSURE].names
    if request.headers.get("Host", "").lower().removesuffix(f":{_port(request)}") not in names:
        message = f"Revoir answers only at {' and '.join(names)}."
        return json_error(403, message) if is_for_json_api(request) else web.Response(status=403, text=f"{message}\n")
    if request.path == SIGN_IN_PATH and request.method == "GET":
        return _sign_in_by_link(request)
    if request.path == COMMON_ENTRY_PATH and _is_for_common(request):
        return _lead_to(request, "/")
    if _is_foreign(request):
        return _refuse_foreign(request)
    if request.path == SIGN_IN_PATH and request.method == "POST" and "Origin" in request.headers:
        return await _sign_in_by_form(request)
    if request.path == PAC_PATH and request.method == "GET":
        return pac_file(request)
    stamp = await _read_page_fields(request)
    user = await _sender(request)
    if user is None:
        return _ask_for_credential(request)
    if request.get(_IS_READ_ONLY) and (_is_write(request) or request.path.startswith(_MORE_THAN_READING)):
        return notice(request, 403, "Read only", "This needs the full token.")
    if _is_write(request) and "Origin" not in request.headers and "Authorization" not in request.headers:
        return _refuse_foreign(request)
    if _is_from_other_users_page(request, user, stamp):
        advice = f"This browser is now signed in as {user.name}, so nothing was done."
        return notice(request, 403, "That page is from another sign-in", advice, (f"Go on as {user.name}", "/"))
    request[SENDER] = user
    refusal = await _open_archive(request, user)
    return await handler(request) if refusal is None else refusal


def is_owner(request: web.Request) -> bool:
    return request[READER].user.name == request.app[READERS].owner.name


def is_at_server(request: web.Request) -> bool:
    return is_owner(request) and request.remote is not None and is_local_client(request.remote)


def refuse_unless_at_server(request: web.Request) -> web.Response | None:
    """For what starts a browser on this machine, with its screen and its place on the network."""
    if is_at_server(request):
        return None
    advice = "This starts a browser on the machine that runs Revoir. Use your own browser with the proxy instead."
    return notice(request, 403, "Only for whoever started Revoir", advice, ("Proxy set-up", "/setup"))


async def _open_archive(request: web.Request, user: User) -> web.Response | None:
    """Gives the request its reader, or says why it cannot have one."""
    readers = request.app[READERS]
    if _is_for_common(request):
        if not (group_of(user) and (common := readers.common())):
            return notice(request, 403, "For members only", "Join the common archive on your Account page.")
        if _is_write(request):
            return notice(request, 403, "Read only", "The common archive is only for reading.", ("All pages", "/"))
        user = common
    try:
        reader = await readers.open(user)
        # Showing a page takes the text that was typed there, and left.
        request[READER] = replace(reader, drafts=drafts.Drafts()) if request.get(_IS_READ_ONLY) else reader
    except (RevoirError, OSError) as error:
        if isinstance(error, PassphraseError) and not _is_for_common(request) and wants_html(request):
            return await _offer_to_unlock(request, user)
        advice = "Give it its passphrase with “revoir service unlock”." if isinstance(error, PassphraseError) else error
        return notice(request, 503, "The archive cannot be opened", str(advice))
    return None


async def _offer_to_unlock(request: web.Request, user: User) -> web.Response:
    path, has_failed = request.raw_path if request.method == "GET" else "/", False
    if request.path == UNLOCK_PATH and request.method == "POST":
        form = await request.post()
        path, has_failed = str(form.get("next", "/")), True
        with suppress(PassphraseError):
            await asyncio.to_thread(ServiceControl(user).unlock, str(form.get("passphrase", "")))
            await request.app[READERS].open(user, at_once=True)
            return redirect(local_path(path))
    return render(
        request, "unlock.html", 503, next=local_path(path), has_failed=has_failed, own_stamp=stamps.stamp_of(user)
    )


def _port(request: web.Request) -> int:
    return int(request.get_extra_info("sockname", ("", 0))[1])


def _is_for_common(request: web.Request) -> bool:
    return _port(request) == request.app.get(COMMON_PORT)


def _is_write(request: web.Request) -> bool:
    return request.method not in ("GET", "HEAD")


def _is_foreign(request: web.Request) -> bool:
    origin = f"{request.scheme}://{request.headers['Host']}"
    return (
        request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        or request.headers.get("Origin", origin) != origin
        or not request.headers.get("Referer", f"{origin}/").startswith(f"{origin}/")
    )


async def _read_page_fields(request: web.Request) -> str | None:
    """Gives the page's stamp, and notes what was typed there. Any other body is left for its view to stream."""
    if (stamp := request.headers.get(stamps.HEADER)) is not None:
        return stamp
    if request.content_type != "application/x-www-form-urlencoded" or "Origin" not in request.headers:
        return None
    try:
        form = await request.post()
    except (ValueError, LookupError):  # Its view says what is wrong.
        return None
    if typed := drafts.Draft.read(str(form.get(drafts.FIELD, ""))):
        request[TYPED] = typed
    return str(form[stamps.FIELD]) if stamps.FIELD in form else None


def _is_from_other_users_page(request: web.Request, user: User, stamp: str | None) -> bool:
    if stamp is not None:
        return stamp != stamps.stamp_of(user)
    is_by_page = "Sec-Fetch-Site" in request.headers and "Authorization" not in request.headers
    return _is_write(request) and is_by_page and len(request.app[READERS].users()) > 1


def cookie_of(request: web.Request) -> str:
    return request.cookies.get(request.app[RUN].cookie_name, "")


async def _sender(request: web.Request) -> User | None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        readers, token = request.app[READERS], value.strip()
        if _accepts(request, readers.owner, token):  # Without listing the users.
            return readers.owner
        return next((user for user in readers.users() if _accepts(request, user, token)), None)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, token = b64decode(value).decode().partition(":")
            return _holder(request, name, token)
    session = None if scheme else request.app[RUN].session(cookie_of(request))
    return session.user if session and session.account == await _account(request) else None


def _holder(request: web.Request, name: str, token: str) -> User | None:
    user = request.app[READERS].find(name)
    return user if user and _accepts(request, user, token) else None


def _accepts(request: web.Request, user: User, token: str) -> bool:
    request[_IS_READ_ONLY] = user.accepts(token, read_only=True)
    if not (request[_IS_READ_ONLY] or user.accepts(token)):
        return False
    return not (request.secure and is_overheard(user)) or is_this_machine(request.remote or "")


async def _account(request: web.Request) -> str:
    """Over TLS, a browser gives the cookie only to a server with a certificate for this host."""
    return "" if request.secure else await peer_account(request.transport)


def _sign_in_by_link(request: web.Request) -> web.Response:
    run, key = request.app[RUN], request.query.get("key", "")
    user = next((user for user in request.app[READERS].users() if user.current_token() and run.admits(user, key)), None)
    if user is None:
        return _ask_for_credential(request)
    return _sign_in(request, SignIn(user, user.token(), by_link=True), request.query.get("next", "/"))


async def _sign_in_by_form(request: web.Request) -> web.Response:
    try:
        form = await request.post()
    except (ValueError, LookupError):
        return _ask_for_credential(request)
    name, token, path = (str(form.get(field, "")).strip() for field in ("name", "token", "next"))
    if (user := _holder(request, name.lower(), token)) and not request[_IS_READ_ONLY]:
        return _sign_in(request, SignIn(user, token, await _account(request)), path)
    return _sign_in_form(request, path, has_failed=True)


def _sign_in(request: web.Request, session: SignIn, path: str) -> web.Response:
    run, response = request.app[RUN], _lead_to(request, path)
    cookie = run.sign_in(session, cookie_of(request))
    response.set_cookie(run.cookie_name, cookie, httponly=True, samesite="Strict", secure=request.secure)
    return response


def _lead_to(request: web.Request, path: str) -> web.Response:
    path = local_path(path)
    if not _is_foreign(request):
        return redirect(path)
    # A redirect would still count as the other site's request.
    response = notice(request, 200, "One moment", "Revoir is opening.", ("Continue", path))
    response.headers["Refresh"] = f"0; url={path}"
    return response


def local_path(path: str) -> str:
    is_local = path.startswith("/") and not path.startswith(("//", "/\\")) and path.isascii() and path.isprintable()
    return path if is_local else "/"


def _refuse_foreign(request: web.Request) -> web.Response:
    actions = [("Continue to Revoir", local_path(request.raw_path))] if request.method == "GET" else []
    return notice(request, 403, "Another site sent you here", "Other sites cannot open your archive.", *actions)


def _ask_for_credential(request: web.Request) -> web.Response:
    in_browser = is_navigation(request)
    if in_browser and wants_html(request):
        can_return = request.method == "GET" and request.path != SIGN_IN_PATH
        return _sign_in_form(request, request.raw_path if can_return else "/", has_failed=False)
    response = notice(request, 401, "Not signed in", "Send the token from “revoir token”.")
    # A Basic challenge makes a browser prompt, on behalf of whichever page caused the request.
    scheme = "Bearer" if in_browser or "Sec-Fetch-Site" in request.headers else "Basic"
    response.headers["WWW-Authenticate"] = f'{scheme} realm="Revoir"'
    return response


def _sign_in_form(request: web.Request, path: str, *, has_failed: bool) -> web.Response:
    response = render(request, "sign_in.html", 401, next=local_path(path), has_failed=has_failed)
    response.headers["WWW-Authenticate"] = 'Bearer realm="Revoir"'
    return response
