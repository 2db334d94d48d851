"""Where the proxy may connect. The rules apply to resolved addresses, so no spelling of a name gets around them."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

from filelock import FileLock, Timeout

from revoir.home.user import User

STRANGER = "::"  # As a client's address: whoever wrote a stored page, who may reach only what anyone can.
_THIS_NETWORK = ip_network("0.0.0.0/8")
_CARRYING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


def may_reach(client: str, destination: str) -> bool:
    """A client on another machine is given no way into this one's loopback or link-local addresses."""
    if client == STRANGER:
        return _plain(destination).is_global and not is_this_machine(destination)
    return is_local_client(client) or not (_is_loopback(destination) or _plain(destination).is_link_local)


@lru_cache(maxsize=256)
def is_local_client(address: str) -> bool:
    return ip_address(address.removeprefix("::ffff:") if "." in address else address).is_loopback


def _is_loopback(address: str) -> bool:
    """Connecting to the unspecified address reaches loopback too."""
    plain = _plain(address)
    return plain.is_loopback or plain.is_unspecified or plain in _THIS_NETWORK


def _plain(address: str) -> IPv4Address | IPv6Address:
    parsed = ip_address(address)
    return IPv4Address(parsed.packed[-4:]) if any(parsed in network for network in _CARRYING_IPV4) else parsed


def is_inside(address: str) -> bool:
    """Whether only this machine can reach it, or is trusted there for being this machine."""
    return _plain(address).is_link_local or is_this_machine(address)


def is_this_machine(address: str) -> bool:
    if _is_loopback(address):
        return True
    plain = _plain(address)
    try:
        with socket.socket(socket.AF_INET if plain.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            # Only an address of this machine can be bound. Nothing is sent.
            probe.bind(socket.getaddrinfo(str(plain), 0, flags=socket.AI_NUMERICHOST)[0][4])
    except OSError:
        return False
    return True


@contextmanager
def announced(user: User, port: int) -> Iterator[None]:
    """Lets `is_own_port` find a proxy, in the way that it finds a manager."""
    with FileLock(user.folder / f"proxy-{port}.lock", mode=0o600, thread_local=False):
        yield


def is_own_port(home: Path, port: int) -> bool:
    """Whether any Revoir process of this home listens there. A lock that nobody holds is left from an earlier run."""
    for listener in ("manager", "proxy"):
        for lock in home.glob(f"users/*/{listener}-{port}.lock"):
            try:
                with FileLock(lock, mode=0o600, blocking=False):
                    pass
            except Timeout:
                return True
    return False
