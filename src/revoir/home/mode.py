"""Which of a user's addresses are in the past. It is a file, so that every process sees a change at once."""

import ipaddress
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from revoir.home.user import User
from revoir.model.addresses.commands import Snapshot, named
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import BEGINNING, Clock, Moment, now
from revoir.system.files import state_of, write_private

THIS_COMPUTER = "127.0.0.1"


class ModeError(RevoirError):
    """Nobody can tell whether an address is live, so it must not be taken to be."""


@dataclass(frozen=True, slots=True)
class Stay:
    """One address's time in a snapshot. `entered` tells two stays in the same snapshot apart."""

    snapshot: Snapshot
    entered: int


class Modes:
    def __init__(self, user: User, *, in_common: bool = False) -> None:
        """A member has separate stays in the common archive."""
        self._user = user
        self._path = _path(user, in_common)

    def of(self, address: str) -> Stay | None:
        """None while the address is live."""
        stays = self.all()
        return stays.get(canonical_address(address)) if stays else None

    def all(self) -> dict[str, Stay]:
        if not (state := state_of(self._path)):
            return {}
        try:
            stored = _read(self._path, state)
        except FileNotFoundError:
            return {}
        clock = self._user.settings().clock
        return {address: _by_clock(stay, clock) for address, stay in stored.items()}

    def enter(self, address: str, snapshot: Snapshot) -> Stay:
        stay = Stay(snapshot, now())
        self._change(address, stay)
        return stay

    def go_live(self, address: str) -> None:
        self._change(address, None)

    def _change(self, address: str, stay: Stay | None) -> None:
        address = canonical_address(address)
        with FileLock(self._user.folder / "lock", mode=0o600):
            changed = self.all() | {address: stay}
            if stored := {name: _as_json(one) for name, one in changed.items() if one}:
                write_private(self._path, json.dumps(stored).encode())
            else:
                self._path.unlink(missing_ok=True)


@lru_cache(maxsize=64)
def _path(user: User, in_common: bool) -> Path:
    """Kept, since the proxy asks for it with every request."""
    return user.folder / ("past-common.json" if in_common else "past.json")


def canonical_address(text: str) -> str:
    """A computer reaches itself over IPv4 or IPv6 as it pleases, and is one client either way."""
    try:
        address = ipaddress.ip_address(text.strip())
    except ValueError:
        raise BadInputError(f"{text!r} is not an IP address. Write it like 192.168.1.20.") from None
    if isinstance(address, ipaddress.IPv6Address):
        return THIS_COMPUTER if address.is_loopback else str(address.ipv4_mapped or address)
    return str(address)


def _by_clock(stay: Stay, clock: Clock) -> Stay:
    """A moment that came from a visit is a time of seeing, whatever the setting."""
    moment = stay.snapshot.moment
    return stay if stay.snapshot.visit_id else Stay(Snapshot(Moment(moment.until, moment.since, clock)), stay.entered)


def _as_json(stay: Stay) -> dict[str, int]:
    moment, visit_id = stay.snapshot.moment, stay.snapshot.visit_id
    return {"until": moment.until, "since": moment.since, "visit": visit_id or 0, "entered": stay.entered}


def _from_json(fields: Mapping[str, int]) -> Stay:
    moment = Moment(int(fields["until"]), int(fields.get("since", BEGINNING)))
    named(moment)  # Whatever is accepted can also be shown.
    return Stay(Snapshot(moment, int(fields["visit"]) or None), int(fields["entered"]))


@lru_cache(maxsize=64)
def _read(path: Path, _state: object) -> dict[str, Stay]:
    try:
        return {address: _from_json(fields) for address, fields in json.loads(path.read_bytes()).items()}
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise ModeError(f"{path} is damaged. Delete it, and every address is live again.") from None
