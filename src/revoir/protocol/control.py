"""Asking about the service, unlocking it, and stopping it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from revoir.home.user import User
from revoir.model.errors import RevoirError, ServiceError, SilentServiceError
from revoir.protocol.address import lock_path, mark_path
from revoir.protocol.channel import from_plain
from revoir.protocol.client import connect, connect_if_running
from revoir.protocol.messages import AskStatus, Attend, Returned, ServiceStatus, Stop, Unlock, UserStatus, YieldPort
from revoir.system.process_mark import kill_marked, marked_process, wake_marked

_STATUS_SECONDS = 2
_FROZEN_SECONDS = 10  # A service that is only busy answers sooner.
_STOPPING_SECONDS = 60
_POLL_SECONDS = 0.02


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


def take_manager_port(home: Path) -> None:
    if channel := connect_if_running(User(home), YieldPort()):
        channel.close()


@contextmanager
def stepping_aside(user: User) -> Iterator[None]:
    """For replacing an archive's file. A service that keeps it open for no source ends, and is back afterwards.

    Call nothing `in_service` within the block.
    """
    from filelock import FileLock, Timeout  # Slow to import.

    archives = status.users if (status := service_status(user.home)) else {}
    with ExitStack() as afterwards:
        has_it_open = user.name in archives or (status and status.is_installed)  # Its manager opens it first.
        if has_it_open and not any(each.sources for each in archives.values()):
            for name in (name for name, each in archives.items() if each.kept_open_for):
                afterwards.callback(_reopen, User(user.home, name))
            stop_service(user.home, to_restart=True)
            with suppress(Timeout):  # Then whoever has the archive open is named in the refusal.
                afterwards.enter_context(FileLock(lock_path(user.home), _STATUS_SECONDS, mode=0o600))
        yield


def _reopen(user: User) -> None:
    """On a thread, where nobody is asked for another user's passphrase."""
    from concurrent.futures import ThreadPoolExecutor  # Slow to import.

    with suppress(RevoirError, OSError), ThreadPoolExecutor(1) as thread:
        if user.exists:
            thread.submit(connect, user, Attend()).result().close()


def stop_service(home: Path, *, to_restart: bool = False) -> bool:
    """Returns once it has stored all that it was given and has ended. False if it was not running.

    One that does not answer is killed. Its sources still have what it had not stored.
    """
    wake_marked(mark_path(home))
    try:
        channel = connect_if_running(User(home), Stop(to_restart), seconds=_FROZEN_SECONDS)
    except SilentServiceError:
        _kill_service(home)
        return True
    if not channel:
        return False
    with closing(channel):
        if not channel.has_message(_STOPPING_SECONDS):  # It closes the connection last of all.
            raise ServiceError("the service is finishing a long job, and will stop when that is done.")
    return True


def _kill_service(home: Path) -> None:
    if not (pid := kill_marked(mark_path(home))):
        raise ServiceError("the service does not answer, and its process cannot be found from here.")
    deadline = time.monotonic() + _FROZEN_SECONDS
    while marked_process(mark_path(home)) == pid:
        if time.monotonic() > deadline:
            raise ServiceError(f"the service (process {pid}) was killed, but has not ended. Is its disk connected?")
        time.sleep(_POLL_SECONDS)
