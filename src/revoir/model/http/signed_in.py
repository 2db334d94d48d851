"""Whether a request may have been answered for one person. Exports and the common archive both ask here.

A request is anonymous only if Revoir knows the headers that crossed the network, and they hold no credential.
"""

from revoir.model.http.headers import Headers, header
from revoir.model.redaction.secrets import REDACTED, is_redacted
from revoir.model.values import Via

_CREDENTIALS = ("cookie", "authorization")
_PLACES = ("referer", "origin", "ping-from", "ping-to")
_SENT_BY_REVOIR = (Via.PROXY, Via.SAVE, Via.CRAWL)


def has_credential(url: str, headers: Headers) -> bool:
    """Give both as the privacy filter leaves them, with stand-ins for their secrets."""
    return f"{REDACTED}-" in url or f"={REDACTED}" in url or any(_is_credential(*pair) for pair in headers)


def _is_credential(name: str, value: str) -> bool:
    return name.lower() in _CREDENTIALS or (is_redacted(value) and name.lower() not in _PLACES)


def was_seen(headers: Headers, via: Via) -> bool:
    """Of an answer from a cache, a browser reports only the page's own headers, before cookies would be added."""
    if via in _SENT_BY_REVOIR or header(headers, "accept-encoding") is not None:
        return True
    if via is Via.BROWSER:
        return header(headers, "host") is not None
    # A WARC always has a Host, even one that its writer made up. Only crawlers send no Accept-Encoding.
    agent = header(headers, "user-agent")
    return agent is not None and "AppleWebKit/" not in agent


def is_anonymous(url: str, headers: Headers, via: Via) -> bool:
    return was_seen(headers, via) and not has_credential(url, headers)
