"""Errors that a user can act on. The command line prints their message, with no traceback."""

from pathlib import Path


class RevoirError(Exception):
    """A bad call, bad input, or something the machine refused."""

    exit_code = 2


class BadInputError(RevoirError):
    """Something the user typed or supplied cannot be used."""


class LimitError(BadInputError):
    """Input is past one of the limits in `revoir.model.limits`."""


class NotStoredError(RevoirError):
    """The archive does not hold what was asked for."""

    exit_code = 1


class ArchiveError(RevoirError):
    """The archive cannot be opened or written."""


class ArchiveBusyError(ArchiveError):
    """Another process holds the archive's write lock."""


class UnwritableError(ArchiveError):
    """The archive is read-only, or its disk is full. It can still be read."""


class PassphraseError(ArchiveError):
    """The passphrase is missing or wrong."""


class DamageError(ArchiveError):
    """Stored data is not what was written."""

    exit_code = 1


class FileDamageError(ArchiveError):
    """The archive's file is not sound. Unlike a damaged body, this may touch anything, so it is never passed over."""

    exit_code = 1
    is_on_opening = False
    is_amid_output = False


class BrowserError(RevoirError):
    """The browser cannot be found, started or reached."""


class ServiceError(RevoirError):
    """The service cannot be started, does not answer, or ended before it had finished."""


class SilentServiceError(ServiceError):
    """The service is there, but does not answer."""


def fault_in(error: Exception) -> str:
    """Only the type is given: the message could quote a private URL."""
    cause = "damage to the archive" if isinstance(error, DamageError) else "a fault in Revoir"
    return f"{cause} ({type(error).__name__})."


def cause_of(error: Exception, quoted: type[RevoirError] = RevoirError) -> str:
    """For work that goes on after an error. Only the `quoted` kind, and the system's errors, give their own words."""
    return str(error) if isinstance(error, (quoted, OSError)) else fault_in(error)


def broken_link(link: Path) -> ArchiveError:
    return ArchiveError(f"{link} is a link to {link.resolve()}, which is not there. Is its disk connected?")
