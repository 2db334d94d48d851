"""The proxy's mode for this computer, as the header of the manager's pages shows it."""

from dataclasses import dataclass

from aiohttp import web

from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.model.errors import RevoirError
from revoir.model.snapshot import named
from revoir.web.reader import READER


@dataclass(frozen=True, slots=True)
class Switch:
    label: str
    is_live: bool = False


def switch_for(request: web.Request) -> Switch | None:
    """None for a request that was refused: it may learn nothing."""
    if READER not in request:
        return None
    try:
        stay = Modes(request[READER].user).of(THIS_COMPUTER)
    except RevoirError:  # The page that tells of the error has a header too.
        return Switch("unknown")
    return Switch(named(stay.snapshot.moment)) if stay else Switch("live", is_live=True)
