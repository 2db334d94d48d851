"""Request targets, split into where to connect and what to ask for there."""

import re
from functools import lru_cache
from typing import NamedTuple

from revoir.model.addresses.urls import normalised, port_of, without_fragment
from revoir.proxy.failures import RelayError

_ABSOLUTE = re.compile(r"(https?://)(?:[^/?#\\]*@)?([^/?#\\@]+)((?:[/?#].*)?)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(r"[^/?#\\@]+:\d+")


class Origin(NamedTuple):
    """`host` is as a resolver takes it, with no brackets. `authority` is as in a URL, with no default port."""

    scheme: str
    host: str
    port: int
    authority: str

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Target(NamedTuple):
    """`path` includes the query, and is exactly as the client wrote it."""

    origin: Origin
    path: str

    @property
    def url(self) -> str:
        return self.origin.url + escaped(without_fragment(self.path))


def escaped(target: str) -> str:
    """A client may send raw bytes, in any encoding, where a URL has escapes."""
    if target.isascii():
        return target
    return "".join(chr(byte) if byte < 128 else f"%{byte:02X}" for byte in target.encode(errors="surrogateescape"))


def parse_target(target: str) -> Target:
    found = _ABSOLUTE.fullmatch(target)
    if not found:
        raise RelayError(400, "this is a proxy, and it relays requests for whole http and https URLs")
    path = found[3]
    return Target(parse_origin(found[1] + found[2]), path if path.startswith("/") else "/" + path)


def tunnel_origin(scheme: str, host_and_port: str) -> Origin:
    if not _HOST_AND_PORT.fullmatch(host_and_port):
        raise RelayError(400, "CONNECT takes a host and a port, like example.org:443")
    return parse_origin(f"{scheme}://{host_and_port}")


@lru_cache(maxsize=1024)
def parse_origin(url: str) -> Origin:
    spelled = normalised(url) if url.isprintable() else None
    if spelled is None:
        raise RelayError(400, "the request names no valid host and port")
    scheme, _, authority = spelled.rstrip("/").partition("://")
    host = re.sub(r":\d+$", "", authority).strip("[]")
    if not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")) or len(host) > 254:
        raise RelayError(400, "the request's host is not a valid name")
    return Origin(scheme, host, port_of(spelled), authority)
