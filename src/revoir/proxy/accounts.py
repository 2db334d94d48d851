"""From a Proxy-Authorization header to the user whose archive serves the request."""

import base64
import hmac
import time
from collections.abc import Callable
from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.proxy.client import ProxyClient
from revoir.proxy.recording import Recording
from revoir.record.recorder import Recorder

_PAST_SUFFIX = "+past"
_TOKEN_SECONDS = 1.0


@dataclass(slots=True)
class Account:
    user: User
    archive: Archive
    recorder: Recorder
    recording: Recording
    _token: bytes = b""
    _token_expires: float = 0.0

    def admits(self, token: bytes) -> bool:
        """The token's file is read once a second, so that replacing it also ends open connections."""
        if time.monotonic() >= self._token_expires:
            try:
                self._token = self.user.token().encode()
            except (RevoirError, OSError):
                return False
            self._token_expires = time.monotonic() + _TOKEN_SECONDS
        return hmac.compare_digest(token, self._token)


AccountLookup = Callable[[str], Account | None]


def authenticate(lookup: AccountLookup, credential: str, address: str) -> tuple[ProxyClient, Recording] | None:
    scheme, _, encoded = credential.partition(" ")
    try:
        login, _, token = base64.b64decode(encoded).partition(b":")
        name = login.decode()
    except ValueError:
        return None
    account = lookup(name.removesuffix(_PAST_SUFFIX)) if scheme.lower() == "basic" else None
    if account is None or not account.admits(token):
        return None
    client = ProxyClient(account.user, account.archive, account.recorder, address, name.endswith(_PAST_SUFFIX))
    return client, account.recording
