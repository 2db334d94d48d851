"""What the environment says: whether there is a display, and the passphrases, which no child may inherit."""

import os
import sys

PASSPHRASE = "REVOIR_PASSPHRASE"
NEW_PASSPHRASE = "REVOIR_NEW_PASSPHRASE"
FILE_PASSPHRASE = "REVOIR_FILE_PASSPHRASE"
SMTP_PASSWORD = "REVOIR_SMTP_PASSWORD"

_withdrawn: dict[str, str] = {}


def withdraw_passphrases() -> None:
    """Moves them from the environment to memory, before any browser or other child can start."""
    for name in (PASSPHRASE, NEW_PASSPHRASE, FILE_PASSPHRASE, SMTP_PASSWORD):
        _withdrawn[name] = os.environ.pop(name, "")


def given_passphrase(name: str) -> str | None:
    return os.environ.get(name) or _withdrawn.get(name) or None


def has_display() -> bool:
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
