"""Asking the origin in such a way that its answer can be stored whole."""

from revoir.archive.archive import Archive
from revoir.model.errors import ArchiveError, NotStoredError
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.http.encodings import only_decodable
from revoir.model.http.headers import Headers, by_name, header, without
from revoir.model.http.revalidation import confirms
from revoir.model.stored import StoredExchange
from revoir.model.values import Exchange, Kind, Request

_VALIDATORS = ("if-none-match", "if-modified-since")
_DICTIONARIES = ("available-dictionary", "dictionary-id")
_COPIES_CONSIDERED = 20


def stored_copy(archive: Archive, request: Request) -> StoredExchange | None:
    """The answer that a 304 to this request would confirm, if the archive has it."""
    if request.method != "GET" or by_name(request.headers).keys().isdisjoint(_VALIDATORS):
        return None
    question = Exchange(request, 0, Kind.OTHER)
    try:
        url = archive.secrets.url(request.url)
        ids = [spelling.id for spelling in archive.exchanges.spellings(url) if spelling.url == url]
        copies = archive.exchanges.whole_bodies(ids[0], _COPIES_CONSIDERED) if ids else ()
        copy = next((copy for copy in copies if confirms(question, copy.headers)), None)
        body = copy and copy.body
        if body and body.size <= CHUNK_BYTES and not archive.bodies.is_intact(body.id, body.sha256):
            return None  # The whole answer heals it.
    except (ArchiveError, NotStoredError):
        return None  # The origin is asked for all of it, which is always safe.
    return copy if copy and _is_same_variant(archive.secrets.headers(request.headers), copy) else None


def _is_same_variant(asked: Headers, copy: StoredExchange) -> bool:
    """Variants often share a Last-Modified, and sometimes an ETag."""
    varies = {name.strip() for name in (header(copy.headers, "vary") or "").lower().split(",")} - {"accept-encoding"}
    return all(header(asked, name) == header(copy.request_headers, name) for name in varies)


def upstream_headers(request: Request, *, has_copy: bool) -> Headers:
    # On a write, validators are a condition that protects data, and they stay.
    dropped = _DICTIONARIES if has_copy or request.method != "GET" else _DICTIONARIES + _VALIDATORS
    named = by_name(request.headers)
    offer = named.get("accept-encoding", "")
    if named.keys().isdisjoint(dropped) and only_decodable(offer) == offer:
        return request.headers
    return tuple(
        (name, only_decodable(value) if name.lower() == "accept-encoding" else value)
        for name, value in without(request.headers, dropped)
    )
