"""Which account of this machine is at the other end of a loopback connection.

Browsers send a cookie to every port of its host, so another account's server can come by the manager's cookie. It is
no use to them if the cookie counts only on connections of the account that signed in.

Linux lists the owner of each socket, also for a sandboxed browser whose processes cannot be read. Elsewhere, all that
can be learnt without privileges is whether one of this account's processes holds it.
"""

import asyncio
import functools
import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from revoir.system.peer_processes import Address, OwnProcesses

_LISTS_OWNERS = sys.platform == "linux"
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"
_ROOT = 0
_known: WeakKeyDictionary[asyncio.BaseTransport, str] = WeakKeyDictionary()


async def peer_account(transport: asyncio.BaseTransport | None) -> str:
    """Empty for this process's own account. On Linux also for root, and where the kernel does not tell."""
    if transport is None:
        return "gone"
    if transport not in _known:
        ours, theirs = (transport.get_extra_info(end)[:2] for end in ("sockname", "peername"))
        _known[transport] = await asyncio.to_thread(_by_owner if _LISTS_OWNERS else _by_process, ours, theirs)
    return _known[transport]


def _by_process(ours: "Address", theirs: "Address") -> str:
    return "" if _own_processes().have_connection(theirs, ours) else "other"


@functools.cache
def _own_processes() -> "OwnProcesses":
    from revoir.system.peer_processes import OwnProcesses  # It needs psutil, which is not installed on Linux.

    return OwnProcesses()


def _by_owner(our_address: "Address", their_address: "Address") -> str:
    ours, theirs, owners = _spelled(our_address), _spelled(their_address), _owners()
    owner = owners.get((theirs, ours))
    is_other = sys.platform == "linux" and owner not in (os.getuid(), _ROOT)
    # A sandboxed kernel may list no sockets, and then not ours either.
    return str(owner) if (ours, theirs) in owners and is_other else ""


def _spelled(address: "Address") -> str:
    return f"{int.from_bytes(socket.inet_aton(address[0]), sys.byteorder):08X}:{address[1]:04X}"


def _owners() -> dict[tuple[str, str], int | None]:
    """A socket that is closing is listed as root's, whoever made it. An IPv4 address ends its IPv6 form."""
    rows = (line.split() for table in _TABLES if table.exists() for line in table.read_text().splitlines()[1:])
    return {(row[1][-13:], row[2][-13:]): int(row[7]) if row[3] == _ESTABLISHED else None for row in rows}
