"""Who is asking the proxy."""

from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.record.recorder import Recorder


@dataclass(frozen=True, slots=True)
class ProxyClient:
    """`address` is the client's IP address. `only_past` is set under the login `USER+past`."""

    user: User
    archive: Archive
    recorder: Recorder
    address: str
    only_past: bool = False
