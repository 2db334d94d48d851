"""Connecting to a home's service, and starting it if there is none."""

import os
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import answer_challenge, deliver_challenge
from pathlib import Path

from revoir.archive.crypto.encryption import unlock
from revoir.archive.db.presence import is_read_only
from revoir.home.user import User
from revoir.model.errors import ServiceError, SilentServiceError, UnwritableError
from revoir.protocol.address import address_of, read_key, running_release
from revoir.protocol.channel import Channel
from revoir.protocol.messages import VERSION, Answer, Failed, Hello, Purpose
from revoir.system.child import python_command
from revoir.system.environment import without_handed_over
from revoir.system.processes import start_apart
from revoir.system.sockets import connect_locally

ANSWER_SECONDS = 30.0
SILENT = "the service does not answer. `revoir service stop` ends it, and it starts again when it is needed."
_POLL_SECONDS = 0.01

is_service = threading.Event()
"""Set in the service's own process. Work there may be a client too, and must not undo a stop by starting the next."""


def connect(user: User, purpose: Purpose) -> Channel:
    """Starts the service if need be. An encrypted archive's passphrase goes along."""
    if is_read_only(user.archive_path) or not os.access(user.home, os.W_OK):
        raise UnwritableError(f"{user.archive_path} is read-only. Copy the archive elsewhere to change it.")
    passphrase = key.passphrase if (key := unlock(user.archive_path)) else None
    deadline, has_ended = time.monotonic() + ANSWER_SECONDS, None
    while not (channel := connect_if_running(user, purpose, passphrase)):
        if is_service.is_set():
            raise ServiceError("the service is stopping.")
        if time.monotonic() > deadline:
            raise SilentServiceError(SILENT)
        if not has_ended or has_ended():  # It gives way to one that is running, and that may have been ending.
            has_ended = launch(user.home)
        time.sleep(_POLL_SECONDS)
    return channel


def connect_if_running(
    user: User, purpose: Purpose, passphrase: str | None = None, seconds: float = ANSWER_SECONDS
) -> Channel | None:
    with ExitStack() as on_failure, suppress(EOFError, ConnectionError, FileNotFoundError, AuthenticationError):
        key = read_key(user.home)
        try:
            connection = on_failure.enter_context(connect_locally(address_of(user.home, key), seconds))
        except TimeoutError:
            raise SilentServiceError(SILENT) from None
        if not connection.poll(seconds):
            raise SilentServiceError(SILENT)
        answer_challenge(connection, key)
        deliver_challenge(connection, key)
        channel = Channel(connection)
        channel.send(Hello(VERSION, user.name, purpose, passphrase, running_release()))
        if isinstance(answer := channel.receive(Answer), Failed):
            raise answer.error()
        on_failure.pop_all()
        return channel
    return None


def launch(home: Path) -> Callable[[], bool]:
    """Gives a test of whether the process has ended, which raises if it failed."""
    process = start_apart(
        python_command("revoir.service", str(home.absolute())),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=home.absolute().anchor,
        env=without_handed_over(),
    )
    said: list[bytes] = []
    reaper = threading.Thread(target=lambda: said.append(process.communicate()[1]), name="reaper", daemon=True)
    reaper.start()

    def has_ended() -> bool:
        if said and process.returncode > 0:
            cause = said[0].decode(errors="replace").strip().rpartition("\n")[2]
            raise ServiceError(f"the service cannot start: {cause}")
        return bool(said)

    return has_ended
