"""Who is asking the proxy."""

from dataclasses import dataclass, field

from revoir.archive.archive import Archive
from revoir.home.mode import Modes
from revoir.home.user import User
from revoir.proxy.live.upstream import Asker
from revoir.record.recorder import Recorder


@dataclass(frozen=True, slots=True)
class Peer:
    """`is_private`: nobody can overhear the connection, since it is to 127.0.0.1 or has TLS."""

    address: str
    is_private: bool


@dataclass(slots=True)
class ProxyClient:
    """`address` is the client's IP address.

    `only_past` is set under the logins `USER+past` and `USER+common`. Under the second, `archive` is the common one.
    `only_live` is set under the proxy password.
    """

    user: User
    archive: Archive
    recorder: Recorder
    address: str
    only_past: bool = False
    in_common: bool = False
    token: str = field(default="", repr=False)
    only_live: bool = False

    @property
    def asker(self) -> Asker:
        return Asker(self.user.name, self.address)

    @property
    def modes(self) -> Modes:
        return Modes(self.user, in_common=self.in_common)

    @property
    def is_shut_out(self) -> bool:
        """Whether the token has been replaced, or the user removed, since the client was admitted."""
        return not self.user.accepts(self.token)
