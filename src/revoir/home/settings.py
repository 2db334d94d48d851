"""A user's settings, kept in a TOML file that they may also edit."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from revoir.model import limits
from revoir.model.addresses.scopes import Scope, listed_scope, parse_scope, typed_site
from revoir.model.addresses.urls import host_of, within_site
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.retention.purge import Purge, parse_weights, quota_bytes
from revoir.model.retention.thinning import DEFAULT_POLICY, parse_thinning
from revoir.model.text import human_size, printable
from revoir.model.units import parse_size
from revoir.system.files import write_private

_Read = TypeVar("_Read")

PASSWORD_VAULTS = (
    "1password.ca",
    "1password.com",
    "1password.eu",
    "app.dashlane.com",
    "app.nordpass.com",
    "keepersecurity.com",
    "keepersecurity.eu",
    "lastpass.com",
    "online.roboform.com",
    "pass.proton.me",
    "passwords.google.com",
    "vault.bitwarden.com",
    "vault.bitwarden.eu",
    "vault.zoho.com",
)
ALL_SITES = "all"


def _shown(label: str, explanation: str) -> dict[str, str]:
    """A field with this metadata appears in the manager's settings."""
    return {"label": label, "help": explanation}


@dataclass(frozen=True)
class Settings:
    paused: bool = field(default=False, metadata=_shown("Pause recording", "Nothing is recorded until you resume."))
    introduced: bool = False
    person: str = field(
        default="",
        metadata=_shown("Your name", "Your visits carry it, also into other archives. If empty, it is your user name."),
    )
    clock: Clock = field(
        default=Clock.SEEN,
        metadata=_shown("Clock", "Date a page by when you saw it, or by when its site says that it last changed."),
    )
    excluded: tuple[str, ...] = field(
        default=(),
        metadata=_shown(
            "Excluded sites",
            "Never recorded. One a line: a site with its subdomains, a port such as localhost:8080, or a path such as "
            "example.org/private. What is stored stays.",
        ),
    )
    recorded_vaults: tuple[str, ...] = field(
        default=(),
        metadata=_shown(
            "Password vaults to record", f"These are excluded too, unless named here: {', '.join(PASSWORD_VAULTS)}."
        ),
    )
    record_everything: tuple[str, ...] = field(
        default=(),
        metadata=_shown(
            "Record everything",
            "For the extension in Chrome, Edge and Brave. On these sites it keeps every response, so that you can "
            f"replay them, and the browser shows a debugging banner. One site a line, or the word {ALL_SITES}.",
        ),
    )
    render: bool = field(
        default=True,
        metadata=_shown(
            "Make missing renderings",
            "Runs the stored scripts of pages from the proxy in the background, and those of imported pages when you "
            "open them, in a browser with no network.",
        ),
    )
    media_limits: Mapping[str, int] = field(
        default_factory=dict,
        metadata=_shown(
            "Audio and video",
            f"A visit keeps up to {human_size(limits.MEDIA_BYTES_PER_VISIT)}. "
            "For another limit, give a site and a size on each line: example.org 500 MB",
        ),
    )
    quota: str = field(
        default="none", metadata=_shown("Quota", "none, a size such as 20 GB, or a percentage of the disk such as 10%.")
    )
    purge: Purge = field(
        default=Purge.MANUAL,
        metadata=_shown(
            "Purge", "At the quota, manual stops recording until you pick what to delete. Automatic deletes unasked."
        ),
    )
    purge_weights: str = field(
        default="size 1, age 1, visits 1",
        metadata=_shown("Purge weights", "How much it counts that a page is large, old and rarely visited."),
    )
    thinning: tuple[str, ...] = field(
        default=(),
        metadata=_shown(
            "Thinning",
            "Deletes old visits in the background. On each line, a site or URL and what to keep: "
            f"example.org {DEFAULT_POLICY}",
        ),
    )

    @cached_property
    def exclusions(self) -> tuple[Scope, ...]:
        """All that is never recorded: the password vaults, and what the user has added."""
        vaults = (vault for vault in PASSWORD_VAULTS if vault not in self.recorded_vaults)
        return tuple(dict.fromkeys([*map(Scope, vaults), *map(parse_scope, self.excluded)]))

    @cached_property
    def _excluded_sites(self) -> tuple[str, ...]:
        return tuple(scope.site for scope in self.exclusions)

    def excludes(self, url: str) -> bool:
        return host_of(url).endswith(self._excluded_sites) and any(scope.covers(url) for scope in self.exclusions)

    def excludes_part_of(self, origin: str) -> bool:
        is_near = host_of(origin).endswith(self._excluded_sites)
        return is_near and any(Scope(scope.site, scope.port).covers(origin) for scope in self.exclusions)

    def records_everything(self, url: str) -> bool:
        return any(site == ALL_SITES or listed_scope(site).covers(url) for site in self.record_everything)

    def media_limit(self, url: str) -> int:
        """The bytes of audio and video kept for one visit to this page."""
        sites = [site for site in self.media_limits if within_site(host_of(url), site)]
        return self.media_limits[max(sites, key=len)] if sites else limits.MEDIA_BYTES_PER_VISIT


Edit = Callable[[Settings], Mapping[str, object]]
"""Gives the changes to make, from the settings as they are."""


def excluding(settings: Settings, scopes: Iterable[Scope]) -> dict[str, object]:
    """The changes that add these exclusions."""
    return {"excluded": [*settings.excluded, *map(str, scopes)]}


def no_longer_excluding(settings: Settings, scopes: Iterable[Scope]) -> dict[str, object]:
    """The changes that remove these exclusions, each of which must be on the list."""
    named = list(map(str, scopes))
    if unknown := [name for name in named if name not in map(str, settings.exclusions)]:
        raise BadInputError(f"{', '.join(unknown)} is not on the list. `revoir exclude` shows it.")
    changes: dict[str, object] = {"excluded": [name for name in settings.excluded if name not in named]}
    if vaults := [name for name in named if name in PASSWORD_VAULTS]:
        changes["recorded_vaults"] = [*settings.recorded_vaults, *vaults]
    return changes


def recording_everything(settings: Settings, url: str, *, is_on: bool) -> dict[str, object]:
    """The changes that put a page's site on the list, or take off all that covers the page, `all` too."""
    if is_on:
        return {"record_everything": [*settings.record_everything, str(Scope(typed_site(url)))]}
    sites = (site for site in settings.record_everything if site != ALL_SITES)
    return {"record_everything": [site for site in sites if not listed_scope(site).covers(url)]}


def _switch(value: object) -> bool:
    if str(value).lower() not in ("true", "false", "on", "off", "yes", "no"):
        raise BadInputError(f"expected true or false, not {value!r}.")
    return str(value).lower() in ("true", "on", "yes")


def _person(value: object) -> str:
    if value is None or isinstance(value, list | dict):
        raise BadInputError("a name is text.")
    name = " ".join(printable(str(value)).split())
    if len(name) > limits.NAME_CHARACTERS:
        raise BadInputError(f"a name has at most {limits.NAME_CHARACTERS} characters.")
    return name


def _choice(choices: type[StrEnum], value: object) -> StrEnum:
    try:
        return choices(str(value).strip().lower())
    except ValueError:
        raise BadInputError(f"expected {' or '.join(choices)}, not {value!r}.") from None


def _scopes(value: object) -> tuple[str, ...]:
    if isinstance(value, list | tuple):
        if not all(isinstance(item, str) for item in value):
            raise BadInputError('expected a list of addresses in quotes, such as ["example.org"].')
        scopes = map(listed_scope, filter(str.strip, value))
    else:
        scopes = map(parse_scope, str(value).replace(",", " ").split())
    return tuple(dict.fromkeys(map(str, scopes)))


def _scopes_or_all(value: object) -> tuple[str, ...]:
    items = list(value) if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
    named = [item for item in items if str(item).strip().lower() != ALL_SITES]
    scopes = _scopes(named if isinstance(value, list | tuple) else " ".join(named))
    return scopes if named == items else (ALL_SITES, *scopes)


def _vaults(value: object) -> tuple[str, ...]:
    vaults = _scopes(value)
    if others := [name for name in vaults if name not in PASSWORD_VAULTS]:
        raise BadInputError(f"{others[0]} is none of the password vaults: {', '.join(PASSWORD_VAULTS)}.")
    return vaults


def _sizes_by_site(value: object) -> dict[str, int]:
    if not isinstance(value, Mapping):
        raise BadInputError('expected a table such as { "example.org" = "500 MB" }.')
    return {typed_site(site): parse_size(str(size)) for site, size in value.items()}


def _quota(value: object) -> str:
    return "none" if quota_bytes(str(value), disk_size=0) is None else str(value).strip()


def _weights(value: object) -> str:
    parse_weights(str(value))
    return str(value).strip()


def _thinning(value: object) -> tuple[str, ...]:
    lines = map(str, value) if isinstance(value, list | tuple) else str(value).splitlines()
    return tuple({each.target: str(each) for each in map(parse_thinning, filter(str.strip, lines))}.values())


_READERS: dict[str, Callable[[object], object]] = {
    "paused": _switch,
    "introduced": _switch,
    "person": _person,
    "clock": partial(_choice, Clock),
    "excluded": _scopes,
    "recorded_vaults": _vaults,
    "record_everything": _scopes_or_all,
    "media_limits": _sizes_by_site,
    "quota": _quota,
    "purge": partial(_choice, Purge),
    "purge_weights": _weights,
    "thinning": _thinning,
}
NAMES = tuple(setting.name for setting in fields(Settings))


def checked(values: Mapping[str, object]) -> dict[str, Any]:
    """Values as typed or as read from the file, in the types that Settings has."""
    result: dict[str, Any] = {}
    for spelled, value in values.items():
        name = spelled.lower().replace("-", "_")
        if name not in _READERS:
            raise BadInputError(f"there is no setting {spelled!r}. The settings are {', '.join(NAMES)}.")
        try:
            result[name] = _READERS[name](value)
        except BadInputError as error:
            raise BadInputError(f"{name}: {error}") from None
    return result


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig") if path.exists() else ""


def read_settings(path: Path) -> Settings:
    return read_toml(path, lambda values: Settings(**checked(values)))


def write_settings(path: Path, edit: Edit) -> None:
    change_toml(path, checked(edit(read_settings(path))))


def read_toml(path: Path, convert: Callable[[dict[str, Any]], _Read]) -> _Read:
    """A file that is absent has no values. Errors name the file."""
    try:
        return convert(tomllib.loads(_text(path)))
    except (ValueError, BadInputError) as error:
        raise BadInputError(f"{path}: {error}") from None


def change_toml(path: Path, changes: Mapping[str, object]) -> None:
    """Keeps the rest of the file as its owner wrote it."""
    import tomlkit  # Slow to import, and only needed to write.

    document = tomlkit.parse(_text(path))
    for name, value in changes.items():
        spelled = next((key for key in document if key.lower().replace("-", "_") == name), name)
        document[spelled] = list(value) if isinstance(value, tuple) else value
    write_private(path, tomlkit.dumps(document).encode())
