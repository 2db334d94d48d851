"""Which account of this machine is at the other end of a loopback connection.

Browsers send a cookie to every port of its host, so another account's server can come by the manager's cookie. It is
no use to them if the cookie counts only on connections of the account that signed in. Only Linux tells who made one.
"""

import asyncio
import os
import socket
import sys
from pathlib import Path
from weakref import WeakKeyDictionary

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"
_ROOT = 0
_known: WeakKeyDictionary[asyncio.BaseTransport, str] = WeakKeyDictionary()


def peer_account(transport: asyncio.BaseTransport | None) -> str:
    """Empty for this process's own account, for root, and where the system does not tell."""
    if transport is None:
        return "gone"
    if sys.platform != "linux":
        return ""
    if transport not in _known:
        ours, theirs = (_spelled(transport.get_extra_info(end)) for end in ("sockname", "peername"))
        owners = _owners()
        # A sandboxed kernel may list no sockets, and then not ours either.
        owner = owners.get((theirs, ours))
        _known[transport] = str(owner) if (ours, theirs) in owners and owner not in (os.getuid(), _ROOT) else ""
    return _known[transport]


def _spelled(address: tuple[str, int]) -> str:
    return f"{int.from_bytes(socket.inet_aton(address[0]), sys.byteorder):08X}:{address[1]:04X}"


def _owners() -> dict[tuple[str, str], int | None]:
    """A socket that is closing is listed as root's, whoever made it. An IPv4 address ends its IPv6 form."""
    rows = (line.split() for table in _TABLES if table.exists() for line in table.read_text().splitlines()[1:])
    return {(row[1][-13:], row[2][-13:]): int(row[7]) if row[3] == _ESTABLISHED else None for row in rows}
