"""What a proxy's client may send over the network unencrypted. Whoever overhears it can open nothing that is stored."""

import hashlib
import hmac
from contextlib import suppress

from revoir.home.user import User
from revoir.system.files import write_private

_OVERHEARD = "token-overheard"


def proxy_password(token: str) -> str:
    """It changes with the token, and does not give it away."""
    return hmac.digest(token.encode(), b"proxy password", "sha256")[:12].hex()


def note_overheard(user: User) -> None:
    """The token itself has come unencrypted from another machine."""
    write_private(user.folder / _OVERHEARD, _digest(user))


def is_overheard(user: User) -> bool:
    """If so, the token counts only on this machine until it is replaced."""
    with suppress(FileNotFoundError):
        return (user.folder / _OVERHEARD).read_bytes() == _digest(user)
    return False


def _digest(user: User) -> bytes:
    return hashlib.sha256((user.current_token() or "").encode()).digest()
