"""What is watched, how often, and where alerts go: `watching.toml` in the user's folder."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any
from urllib.parse import SplitResult, urlsplit

from filelock import FileLock

from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.units.durations import parse_milliseconds
from revoir.system.files import write_private

EMAIL, WEBHOOK = "e-mail", "webhook"
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)


@dataclass(frozen=True)
class WatchSettings:
    files: tuple[str, ...] = ()
    every: str = "1h"
    email: str = ""
    sender: str = ""
    smtp: str = ""
    login: str = ""
    webhook: str = ""

    def __post_init__(self) -> None:
        if self.seconds < 1:
            raise BadInputError("rules are checked at most once a second.")
        for address in (self.email, self.sender):
            if address and not _ADDRESS.fullmatch(address):
                raise BadInputError(f"{address!r} is not an e-mail address.")
        if self.email and not self.smtp:
            raise BadInputError("e-mail needs an SMTP server, such as smtps://mail.example.org.")
        if self.smtp:
            _check_server(self.smtp, "the SMTP server", ("smtps", "smtp"))
        if self.webhook:
            _check_server(self.webhook, "the webhook", ("https", "http"))

    @property
    def seconds(self) -> float:
        return parse_milliseconds(self.every) / 1000

    @property
    def channels(self) -> list[str]:
        return [channel for channel, address in ((EMAIL, self.email), (WEBHOOK, self.webhook)) if address]


def _check_server(url: str, name: str, schemes: tuple[str, str]) -> None:
    try:
        parts: SplitResult | None = urlsplit(url)
        is_good = parts and parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not (is_good and re.fullmatch("[!-~]+", url)):
        raise BadInputError(f"{name} must be an ASCII address that starts with {schemes[0]}:// or {schemes[1]}://.")
    if "@" in urlsplit(url).netloc:
        raise BadInputError(f"the address of {name} cannot hold a login or a password.")


def read_watch_settings(user: User) -> WatchSettings:
    path = user.folder / "watching.toml"
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        return WatchSettings(**{name.lower(): _typed(name.lower(), value) for name, value in values.items()})
    except (ValueError, BadInputError) as error:
        raise BadInputError(f"{path}: {error}") from None


def _typed(name: str, value: object) -> Any:
    names = [field.name for field in fields(WatchSettings)]
    if name not in names:
        raise BadInputError(f"there is no setting {name!r}. The settings are {', '.join(names)}.")
    if name == "files" and isinstance(value, list):
        return tuple(map(str, value))
    if name == "files" or not isinstance(value, str):
        raise BadInputError(f"{name} must be {'a list' if name == 'files' else 'in quotes'}.")
    return value.strip()


def change_watch_settings(
    user: User, *, watch: Sequence[str] = (), unwatch: Sequence[str] = (), **changes: Any
) -> WatchSettings:
    """The files to `watch` and `unwatch` are applied to the list as it is now, so no other change is lost."""
    import tomlkit  # Slow to import, and only needed to write.

    with FileLock(user.folder / "lock", mode=0o600):
        present = read_watch_settings(user)
        files = tuple(file for file in dict.fromkeys([*present.files, *watch]) if file not in unwatch)
        settings = replace(present, files=files, **changes)
        write_private(user.folder / "watching.toml", tomlkit.dumps(asdict(settings)).encode())
    return settings
