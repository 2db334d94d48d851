"""Who may ask. Every request passes these checks, in this order, before any route is looked at:

1. Its Host is this listener's, so a name that was rebound to 127.0.0.1 gets nothing.
2. No other origin sent it. Another port of 127.0.0.1 is the same *site*, so SameSite cookies do not see to that.
3. It has a credential. Only the PAC file, which browsers fetch without one, needs none.
4. If it writes on the strength of the cookie, it names this origin.

A refusal is the same whatever the archive holds.
"""

from base64 import b64decode
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.web.pac import PAC_PATH, pac_file
from revoir.web.peers import is_other_account
from revoir.web.reader import READER, READERS, RUN, Reader
from revoir.web.responses import is_navigation, notice
from revoir.web.sign_in import LOOPBACK, is_same_secret

SIGN_IN_PATH = "/sign-in"


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "").lower()
    if host.removesuffix(f":{request.app[RUN].port}") not in (LOOPBACK, "localhost"):
        return web.Response(status=403, text=f"Revoir answers only at {LOOPBACK} and localhost.\n")
    if request.path == SIGN_IN_PATH and request.method == "GET":
        return _sign_in(request)
    if _is_foreign(request):
        return _refuse_foreign(request)
    if request.path == PAC_PATH and request.method == "GET":
        return pac_file(request.app[READERS][0].user)
    reader = next((reader for reader in request.app[READERS] if _is_from(request, reader)), None)
    if reader is None:
        return _ask_for_credential(request)
    is_write = request.method not in ("GET", "HEAD")
    if is_write and "Origin" not in request.headers and "Authorization" not in request.headers:
        return _refuse_foreign(request)
    request[READER] = reader
    return await handler(request)


def _is_foreign(request: web.Request) -> bool:
    origin = f"http://{request.headers['Host']}"
    return (
        request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        or request.headers.get("Origin", origin) != origin
        or not request.headers.get("Referer", f"{origin}/").startswith(f"{origin}/")
    )


def _is_from(request: web.Request, reader: Reader) -> bool:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return is_same_secret(value.strip(), reader.user.token())
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, token = b64decode(value).decode().partition(":")
            return name == reader.user.name and is_same_secret(token, reader.user.token())
    run = request.app[RUN]
    has_cookie = not scheme and is_same_secret(request.cookies.get(run.cookie_name, ""), run.cookie(reader.user))
    return has_cookie and not is_other_account(request.transport)


def _sign_in(request: web.Request) -> web.Response:
    run, readers, key = request.app[RUN], request.app[READERS], request.query.get("key", "")
    reader = next((reader for reader in readers if run.admits(reader.user, key)), None)
    if reader is None:
        return _ask_for_credential(request)
    path = _local_path(request.query.get("next", "/"))
    if _is_foreign(request):  # A redirect would still count as the other site's request.
        response = notice(request, 200, "Signed in", "Revoir is opening.", ("Continue", path))
        response.headers["Refresh"] = f"0; url={path}"
    else:
        response = web.Response(status=303, headers={"Location": path})
    response.set_cookie(run.cookie_name, run.cookie(reader.user), httponly=True, samesite="Strict")
    return response


def _local_path(path: str) -> str:
    is_local = path.startswith("/") and not path.startswith(("//", "/\\")) and path.isascii() and path.isprintable()
    return path if is_local else "/"


def _refuse_foreign(request: web.Request) -> web.Response:
    actions = [("Continue to Revoir", _local_path(request.raw_path))] if request.method == "GET" else []
    return notice(request, 403, "Another site sent you here", "Other sites cannot open your archive.", *actions)


def _ask_for_credential(request: web.Request) -> web.Response:
    in_browser = is_navigation(request)
    advice = "Open the link that Revoir printed when it started, or run “revoir open” for a new one."
    response = notice(request, 401, "Not signed in", advice if in_browser else "Send the token from “revoir token”.")
    # A Basic challenge makes a browser prompt, on behalf of whichever page caused the request.
    scheme = "Bearer" if in_browser or "Sec-Fetch-Site" in request.headers else "Basic"
    response.headers["WWW-Authenticate"] = f'{scheme} realm="Revoir"'
    return response
