"""What a video player adds to a file's URL: the bytes that it wants, and the name and state of this one playback."""

import re

from revoir.model.addresses.urls import query_pairs
from revoir.model.addresses.volatile import stable_key
from revoir.model.values import Kind

_RANGE = re.compile(r"(\d{1,18})-(\d{1,18})", re.ASCII)
_OF_ONE_REQUEST = re.compile(
    r"range|byte(start|end)|cpn|rn|rbuf|cmcd|_hls_(msn|part|skip)|play(back|er)?[_-]?(session[_-]?)?id", re.IGNORECASE
)


def query_range(url: str) -> range | None:
    """The bytes that `range=0-99` or `bytestart=0&byteend=99` asks for."""
    values = dict(query_pairs(url))
    found = _RANGE.fullmatch(values.get("range") or f"{values.get('bytestart')}-{values.get('byteend')}")
    return (found and range(int(found[1]), int(found[2]) + 1)) or None


def file_pairs(url: str) -> list[tuple[str, str]]:
    """The part of the query that says which file is meant."""
    return [(name, value) for name, value in query_pairs(url) if not _OF_ONE_REQUEST.fullmatch(name)]


def file_url(url: str) -> str:
    query = "&".join(f"{name}={value}" if name else value for name, value in file_pairs(url))
    return f"{url.partition('?')[0]}?{query}".removesuffix("?")


def file_key(url: str) -> str:
    """Equal for all requests for one file of audio or video, or for one manifest."""
    return stable_key(file_url(url), Kind.MEDIA)
