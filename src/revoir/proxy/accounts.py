"""From a Proxy-Authorization header to the user whose archive serves the request."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.home.group import group_of
from revoir.home.roster import Roster
from revoir.home.user import COMMON, User
from revoir.model.errors import RevoirError
from revoir.proxy.client import ProxyClient
from revoir.proxy.failures import RelayError
from revoir.proxy.recording import Recording
from revoir.record.recorder import Recorder

_SUFFIXES = ("", "+past", f"+{COMMON}")


@dataclass(frozen=True, slots=True)
class Account:
    user: User
    archive: Archive
    recorder: Recorder
    recording: Recording


async def authenticate(accounts: Roster[Account], credential: str, address: str) -> tuple[ProxyClient, Recording]:
    login, token = _basic(credential)
    name = login.partition("+")[0]
    suffix = login.removeprefix(name)
    held = accounts.held(name)
    user = held.user if held and name != COMMON else accounts.find(name)
    if user is None or suffix not in _SUFFIXES or not user.accepts(token):
        raise RelayError(407, "the proxy needs your user name and token. `revoir token` prints the token")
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
    client = ProxyClient(reader, account.archive, account.recorder, address, bool(suffix), is_common, token)
    return client, account.recording


@lru_cache(maxsize=16)
def _basic(credential: str) -> tuple[str, str]:
    scheme, _, encoded = credential.partition(" ")
    try:
        login, _, token = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return (login, token) if scheme.lower() == "basic" else ("", "")
