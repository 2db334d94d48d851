"""What a 304 says about a stored copy."""

from revoir.model.http.headers import Headers, header, without
from revoir.model.values import Exchange

_DESCRIBE_THE_COPY = ("content-length", "content-type", "content-encoding", "content-range", "transfer-encoding")


def confirms(not_modified: Exchange, copy: Headers) -> bool:
    """Whether the copy with these headers is the one that the origin called unchanged."""
    asked = not_modified.request.headers
    tag = header(not_modified.headers, "etag") or header(asked, "if-none-match")
    if tag and (copy_tag := header(copy, "etag")):
        return tag.removeprefix("W/") == copy_tag.removeprefix("W/")
    date = header(not_modified.headers, "last-modified") or header(asked, "if-modified-since")
    return date is not None and date == header(copy, "last-modified")


def refreshed_headers(copy: Headers, not_modified: Headers) -> Headers:
    fresh = without(not_modified, _DESCRIBE_THE_COPY)
    return without(copy, {name.lower() for name, _ in fresh}) + fresh
