"""What may go into the common archive or an export: only what the site would have sent to anyone who asked.

A request is anonymous only if Revoir knows the headers that crossed the network, and they hold no credential.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from urllib.parse import urlsplit

from revoir.model.addresses.scopes import listed_scope
from revoir.model.addresses.urls import is_web
from revoir.model.http.headers import Headers, header, without
from revoir.model.redaction.secrets import REDACTED, Secrets, is_redacted
from revoir.model.stored import StoredExchange
from revoir.model.values import Request, Via

_SECRETS = Secrets(b"")  # It only finds secrets here, so its key does not matter.
_CREDENTIALS = ("cookie", "authorization")
_PLACES = ("referer", "origin", "ping-from", "ping-to")
_SENT_BY_REVOIR = (Via.PROXY, Via.SAVE, Via.CRAWL)
_STATUSES = (200, 203, 204, 206, 301, 302, 303, 307, 308, 404, 410)
_SIGNING_IN = ("set-cookie", "set-cookie2", "authentication-info", "www-authenticate", "persistent-auth")
_NOT_FOR_OTHERS = re.compile(r"\b(private|no-store)\b", re.IGNORECASE)
_FOR_REPLAY = ("accept", "accept-language", "range", "sec-fetch-dest", "sec-fetch-mode", "sec-fetch-site")


def is_listed(url: str, sites: Collection[str]) -> bool:
    return is_web(url) and any(listed_scope(site).covers(url) for site in sites)


def may_share_request(request: Request, sites: Collection[str]) -> bool:
    """Give the request as it was sent, before the privacy filter. Only the proxy shares, and it sees all."""
    return (
        request.method == "GET"
        and not request.body
        and is_listed(request.url, sites)
        and not _has_secret(request.url)
        and not _has_secret(header(request.headers, "referer") or "")
        and _SECRETS.headers(request.headers) == request.headers
        and is_anonymous(request.url, request.headers, Via.PROXY)
        and not _is_marked(request.headers)
    )


def may_share(request: Request, status: int | None, headers: Headers, sites: Collection[str]) -> bool:
    return (
        may_share_request(request, sites)
        and status in _STATUSES
        and all(header(headers, name) is None for name in _SIGNING_IN)
        and not _is_marked(headers)
        and not _has_secret(header(headers, "location") or "")
    )


def impersonal(request: Request, sites: Collection[str]) -> Request:
    """Keeps the headers that replay needs. The page that a member came from is cut to its origin, if that is listed."""
    kept = [(name, value) for name, value in request.headers if name.lower() in _FOR_REPLAY]
    for name, ending in (("origin", ""), ("referer", "/")):
        if is_listed(url := header(request.headers, name) or "", sites):
            parts = urlsplit(url)
            kept.append((name, f"{parts.scheme}://{parts.netloc}{ending}"))
    return replace(request, headers=tuple(kept))


def _has_secret(url: str) -> bool:
    """Here a name such as `token` is enough, whatever its value."""
    return _SECRETS.stored_forms(url) != [url]


def _is_marked(headers: Headers) -> bool:
    return bool(_NOT_FOR_OTHERS.search(header(headers, "cache-control") or ""))


def has_credential(url: str, headers: Headers) -> bool:
    """Give both as the privacy filter leaves them, with stand-ins for their secrets."""
    return f"{REDACTED}-" in url or f"={REDACTED}" in url or any(_is_credential(*pair) for pair in headers)


def _is_credential(name: str, value: str) -> bool:
    return name.lower() in _CREDENTIALS or (is_redacted(value) and name.lower() not in _PLACES)


def as_unseen(request: Request) -> Request:
    """For an answer from a browser's cache, which may have been sent for other cookies than these."""
    return replace(request, headers=without(request.headers, ("accept-encoding", "host")))


def was_seen(headers: Headers, via: Via) -> bool:
    """Of an answer from a cache, a browser reports only the page's own headers, before cookies would be added."""
    if via in _SENT_BY_REVOIR or header(headers, "accept-encoding") is not None:
        return True
    if via.is_watched:
        return header(headers, "host") is not None
    if header(headers, "sec-fetch-mode") is not None:  # A browser's, by way of a file.
        return False
    # A WARC always has a Host, even one that its writer made up. Only crawlers send no Accept-Encoding.
    agent = header(headers, "user-agent")
    return agent is not None and "AppleWebKit/" not in agent


def is_anonymous(url: str, headers: Headers, via: Via) -> bool:
    return was_seen(headers, via) and not has_credential(url, headers)


def is_public(exchange: StoredExchange, via: Via) -> bool:
    is_open = exchange.method == "GET" and not exchange.redacted and not _is_marked(exchange.headers)
    return is_open and is_anonymous(exchange.url, exchange.request_headers, via)
