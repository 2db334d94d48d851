"""The headers that tell a browser what a response may do."""

import base64
import hashlib
from importlib.resources import files

from aiohttp import web

CSP = "Content-Security-Policy"
_STATIC = files("revoir.web") / "static"
_VIEW_STYLES = sorted((file for file in (_STATIC / "styles").iterdir() if file.name.endswith(".css")), key=str)
STYLE_SHEET = "".join(file.read_text("utf-8") for file in (_STATIC / "revoir.css", *_VIEW_STYLES))
_STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE_SHEET.encode()).digest()).decode()
_CLOSED = "default-src 'none'; base-uri 'none'; frame-ancestors 'self'"

# The same origin lets the bar's script restore scroll positions. No script of the page's own ever runs.
ARCHIVED = (
    "sandbox allow-same-origin allow-top-navigation-by-user-activation allow-popups allow-popups-to-escape-sandbox; "
    f"{_CLOSED}; form-action 'none'; style-src 'self' 'unsafe-inline' data:; img-src 'self' data:; "
    "font-src 'self' data:; media-src 'self' data:; frame-src 'self'; object-src 'self'"
)
# Browsers do not show a PDF in a sandbox.
ARCHIVED_PDF = f"{_CLOSED}; form-action 'none'; object-src 'self'; frame-src 'self'; style-src 'unsafe-inline'"
# Our own markup. In a sandbox, browsers would load the pictures of all pages at once.
PDF_PAGES = f"{_CLOSED}; form-action 'none'; style-src 'unsafe-inline'; img-src 'self'"
MARKED = f"sandbox allow-same-origin; {_CLOSED}; form-action 'none'; style-src 'unsafe-inline'; img-src data:"
UNREWRITTEN = f"sandbox allow-same-origin; {_CLOSED}; form-action 'none'; style-src 'unsafe-inline'; media-src 'self'"

_ALWAYS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # `no-referrer` would also blank the Origin of our own forms.
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "SAMEORIGIN",
    "X-Revoir": "1",
    "Server": "Revoir",
}


def manager_policy(request: web.Request) -> str:
    """Scripts come from one folder alone, since archived scripts are also served from this origin."""
    return (
        f"{_CLOSED}; form-action 'self'; script-src {request.scheme}://{request.host}/static/; "
        f"style-src 'sha256-{_STYLE_HASH}'; img-src 'self' data:; media-src 'self'; "
        "connect-src 'self'; frame-src 'self'"
    )


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_ALWAYS)
    if "sandbox" not in response.headers.setdefault(CSP, UNREWRITTEN):  # A sandboxed document may not have this.
        response.headers["Cross-Origin-Opener-Policy"] = "same-origin"
