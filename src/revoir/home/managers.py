"""The record by which other programs find a manager that is serving a user."""

from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from revoir.home.user import User

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 7386
DEFAULT_PROXY_PORT = 7387


class RunningManager(NamedTuple):
    port: int
    base: str = f"http://{LOOPBACK}"
    salt: str = ""


def record_of(user: User, port: int) -> Path:
    return user.folder / f"manager-{port}.run"


def running_manager(user: User) -> RunningManager | None:
    """The record's lock tells a live manager from what a crash left."""
    for record in sorted(user.folder.glob("manager-*.run")) if not user.is_read_only else ():
        try:
            with FileLock(record.with_suffix(".lock"), mode=0o600, blocking=False):
                record.unlink(missing_ok=True)
        except Timeout:
            salt, _, base = record.read_text().partition(" ")
            return RunningManager(int(record.stem.removeprefix("manager-")), base, salt)
    return None


def manager_origin(user: User) -> str:
    """For links. If no manager is running, it is where one will be."""
    manager = running_manager(user) or RunningManager(DEFAULT_PORT)
    return f"{manager.base}:{manager.port}"
