"""Asking about the service, unlocking it, and stopping it."""

from contextlib import closing, suppress
from pathlib import Path

from revoir.home.user import User
from revoir.model.errors import ServiceError
from revoir.protocol.channel import from_plain
from revoir.protocol.client import connect, connect_if_running
from revoir.protocol.messages import AskStatus, Returned, ServiceStatus, Stop, Unlock, UserStatus

_STATUS_SECONDS = 2
_STOPPING_SECONDS = 60


def service_status(home: Path) -> ServiceStatus | None:
    """None if it is not running. This never starts it."""
    with suppress(EOFError, ConnectionError):
        if channel := connect_if_running(User(home), AskStatus(), seconds=_STATUS_SECONDS):
            with closing(channel):
                status: ServiceStatus = from_plain(channel.receive(Returned).value, ServiceStatus)
                return status
    return None


def user_status(user: User) -> UserStatus:
    try:
        status = service_status(user.home)
    except ServiceError as error:
        return UserStatus(0, str(error), None)
    return (status and status.users.get(user.name)) or UserStatus(0, None, None)


def keep_unlocked(user: User) -> None:
    """Hands the service the passphrase that this process holds."""
    connect(user, Unlock()).close()


def stop_service(home: Path) -> bool:
    """Returns once it has stored all that it was given and has ended. False if it was not running."""
    if not (channel := connect_if_running(User(home), Stop(), seconds=_STATUS_SECONDS)):
        return False
    with closing(channel):
        if not channel.has_message(_STOPPING_SECONDS):  # It closes the connection last of all.
            raise ServiceError("the service is finishing a long job, and will stop when that is done.")
    return True
