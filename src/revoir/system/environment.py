"""What the environment says: whether there is a display, and the passphrases, which no child may inherit."""

import io
import os
import sys

PASSPHRASE = "REVOIR_PASSPHRASE"
NEW_PASSPHRASE = "REVOIR_NEW_PASSPHRASE"
FILE_PASSPHRASE = "REVOIR_FILE_PASSPHRASE"
SMTP_PASSWORD = "REVOIR_SMTP_PASSWORD"

_SECRETS = (PASSPHRASE, NEW_PASSPHRASE, FILE_PASSPHRASE, SMTP_PASSWORD)
_FOR_THE_NETWORK = {"http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"}

_withdrawn: dict[str, str] = {}


def withdraw_passphrases() -> None:
    """Moves them from the environment to memory, before any browser or other child can start."""
    for name in _SECRETS:
        _withdrawn[name] = os.environ.pop(name, "")


def given_passphrase(name: str) -> str | None:
    return os.environ.get(name) or _withdrawn.get(name) or None


def handed_over() -> dict[str, str]:
    """What the service takes from each client and never from its own start: proxies, authorities, the SMTP password."""
    found = {name: value for name, value in os.environ.items() if name.lower() in _FOR_THE_NETWORK}
    files = {name: os.path.abspath(value) for name, value in found.items() if name.startswith("SSL_") and value}
    password = given_passphrase(SMTP_PASSWORD)
    return found | files | ({SMTP_PASSWORD: password} if password else {})


def without_handed_over() -> dict[str, str]:
    """For starting the service, which also keeps the system's time zone."""
    left_out = {*handed_over(), *_SECRETS, "TZ"}
    return {name: value for name, value in os.environ.items() if name not in left_out}


def write_any_text() -> None:
    """Redirected output is UTF-8, whatever Windows' code page is. A terminal shows `?` for a character it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "replace" if stream.errors == "strict" else stream.errors
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)


def is_freedesktop() -> bool:
    return sys.platform not in ("darwin", "win32")


def has_display() -> bool:
    return not is_freedesktop() or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
