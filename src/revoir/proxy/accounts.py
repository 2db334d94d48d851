"""Who is asking the proxy: from a Proxy-Authorization header to the user whose archive serves the request."""

import base64
import hmac
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.home.error_log import ErrorLog
from revoir.home.group import group_of
from revoir.home.mode import Modes
from revoir.home.proxy_password import is_overheard, note_overheard, proxy_password
from revoir.home.roster import Roster
from revoir.home.user import COMMON, User
from revoir.model.errors import RevoirError
from revoir.proxy.failures import RelayError
from revoir.proxy.live.reach import is_local_client, is_this_machine
from revoir.proxy.live.upstream import Asker
from revoir.proxy.past.freshness import Freshness
from revoir.proxy.recording.traffic import Recording
from revoir.record.recorder import Recorder

_SUFFIXES = ("", "+past", f"+{COMMON}")
_OVERHEARD = (
    "The token came to the proxy unencrypted, so other machines can no longer use it. Run `revoir token --replace`."
)


@dataclass(frozen=True, slots=True)
class ProxyAccount:
    user: User
    archive: Archive
    recorder: Recorder
    recording: Recording
    freshness: Freshness = field(default_factory=Freshness)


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
    account: ProxyAccount
    address: str
    only_past: bool = False
    in_common: bool = False
    token: str = field(default="", repr=False)
    only_live: bool = False

    @property
    def archive(self) -> Archive:
        return self.account.archive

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


async def authenticate(accounts: Roster[ProxyAccount], credential: str, peer: Peer) -> ProxyClient:
    login, password = _basic(credential)
    name = login.partition("+")[0]
    suffix = login.removeprefix(name)
    held = accounts.held(name)
    user = held.user if held and name != COMMON else accounts.find(name)
    token = user and user.current_token()
    if not (user and token and _is_admitted(user, token, password, peer) and suffix in _SUFFIXES):
        needed = "token. `revoir token`" if peer.is_private else "proxy password. `revoir token --proxy`"
        raise RelayError(407, f"the proxy needs your user name and {needed} prints it")
    common, is_common = accounts.common() if group_of(user) else None, suffix == f"+{COMMON}"
    if is_common and not common:
        raise RelayError(403, "the common archive is for its members. `revoir common join` makes you one")
    if common:
        with suppress(RevoirError, OSError):  # Members browse on without it. Its readers are told why.
            await accounts.open(common)
    try:
        account = await accounts.open(common if common and is_common else user)
    except (RevoirError, OSError) as error:
        raise RelayError(503, f"the archive cannot be opened: {error}") from None
    reader = user if is_common else account.user
    return ProxyClient(reader, account, peer.address, bool(suffix), is_common, token, password != token)


def _is_admitted(user: User, token: str, password: str, peer: Peer) -> bool:
    """The token opens the archive, so it is taken only where it cannot have been overheard."""
    if not user.accepts(password):
        return password.isascii() and hmac.compare_digest(password, proxy_password(token))
    if is_local_client(peer.address) or is_this_machine(peer.address):
        return peer.is_private
    if is_overheard(user):
        return False
    if not peer.is_private:
        note_overheard(user)
        ErrorLog(user).add([_OVERHEARD])
    return peer.is_private


@lru_cache(maxsize=16)
def _basic(credential: str) -> tuple[str, str]:
    scheme, _, encoded = credential.partition(" ")
    try:
        login, _, token = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return (login, token) if scheme.lower() == "basic" else ("", "")
