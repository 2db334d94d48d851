"""What a search for secrets gives."""

from enum import StrEnum
from typing import NamedTuple


class SecretKind(StrEnum):
    """The values are words for a person to read."""

    PASSWORD = "password"
    TOKEN = "token"
    JWT = "JSON web token"
    KEY = "key"
    IN_URL = "secret in a URL"
    COOKIE = "cookie"
    CSRF = "CSRF value"
    RECOVERY_CODE = "recovery code"

    @property
    def is_guessable(self) -> bool:
        """So short that a digest would give it away."""
        return self in (SecretKind.PASSWORD, SecretKind.RECOVERY_CODE)


class SecretSpan(NamedTuple):
    """Where a secret lies in some bytes. `value` is the secret itself, without the escapes that it has there."""

    start: int
    end: int
    kind: SecretKind
    value: str
    name: str = ""


class SecretFinding(NamedTuple):
    """A secret that was replaced. `name` is the key or field that held it, if any. It is safe to show."""

    kind: SecretKind
    name: str
