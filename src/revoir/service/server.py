"""The service's life: it holds the home's lock, gives each connection a thread, and ends when nothing needs it."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import RevoirError, ServiceError
from revoir.model.moments import now
from revoir.protocol.address import (
    address_of,
    lock_path,
    make_key,
    mark_path,
    read_key,
    release_on_disk,
    running_release,
)
from revoir.protocol.channel import Channel, from_plain
from revoir.protocol.messages import (
    VERSION,
    AskStatus,
    Call,
    Failed,
    Hello,
    Purpose,
    Returned,
    ServiceStatus,
    Stop,
    Welcome,
    YieldPort,
)
from revoir.service.sessions import serve
from revoir.service.stores import Stores
from revoir.system.process_mark import marking_this_process
from revoir.system.processes import allow_open_files
from revoir.system.sockets import is_still_there, limit_stalls, listening_privately

LINGER_SECONDS = 5.0  # A script's next command finds it running. No archive is open meanwhile.
_TICK_SECONDS = 0.2
_HOSTING_RETRY_SECONDS = 5
_GREETING_SECONDS = 30
_STALL_SECONDS = 10  # A source that was suspended within a message connects again, and loses nothing.
_LOCK_SECONDS = 0.2  # The last service may be just ending.


class AlreadyRunningError(ServiceError):
    pass


class Service:
    """A context manager that listens. `run` returns when it is time to leave the block.

    An installed one is given a `manager` to host whenever that can listen, and does not end for lack of work.
    `must_restart` says that it ended because its code, its socket or an archive's file was replaced.
    """

    def __init__(self, home: Path, manager: Callable[[], AbstractContextManager[object]] | None = None) -> None:
        self.must_restart = False
        self._home, self._manager = home, manager
        self._hosted, self._hosting, self._host_at = ExitStack(), threading.Lock(), 0.0
        self._started, self._release = now(), running_release()
        self._stores = Stores()
        self._is_asked_to_stop = self._is_stopping = False
        self._sessions: set[threading.Thread] = set()
        self._calls: set[Channel] = set()
        self._arriving = threading.Lock()
        self._stoppers: list[Channel] = []
        self._needed_at = time.monotonic()

    def __enter__(self) -> Self:
        allow_open_files(limits.PROXY_OPEN_FILES)  # Each large body that a source has sent waits in an open file.
        with ExitStack() as stack:
            stack.callback(self._let_stoppers_go)
            try:
                stack.enter_context(FileLock(lock_path(self._home), _LOCK_SECONDS, mode=0o600, thread_local=False))
            except Timeout:
                raise AlreadyRunningError("the service is running already.") from None
            stack.enter_context(marking_this_process(mark_path(self._home)))
            self._key = make_key(self._home)
            self._address = address_of(self._home, self._key)
            stack.callback(self._finish)
            listener = stack.enter_context(listening_privately(self._address))
            threading.Thread(target=self._accept, args=(listener,), name="listener", daemon=True).start()
            stack.callback(self._stop_accepting)
            stack.callback(self._stop_hosting)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def stop(self) -> None:
        """For any thread, or a signal's handler."""
        self._is_asked_to_stop = True

    def run(self) -> None:
        while self._calls or not self._is_asked_to_stop:  # Recording goes on while a long job finishes.
            self._host_if_due()
            if self._stores.tend() or self._manager:
                self._needed_at = time.monotonic()
            with self._arriving:  # Nobody is welcomed by a service that then ends for lack of work.
                self._is_stopping = time.monotonic() > self._needed_at + LINGER_SECONDS and not self._sessions
            if self._is_stopping:
                return
            if not self._can_be_found() or self._stores.is_recording_in_vain():
                self.must_restart = True
                return
            time.sleep(_TICK_SECONDS)

    def _host_if_due(self) -> None:
        with self._hosting:
            if self._manager and time.monotonic() > self._host_at:
                self._host_at = time.monotonic() + _HOSTING_RETRY_SECONDS
                with suppress(RevoirError, OSError):  # Its port is taken.
                    self._hosted.enter_context(self._manager())
                    self._host_at = math.inf

    def _stop_hosting(self) -> None:
        with self._hosting:
            self._hosted.close()
            self._host_at = time.monotonic() + _HOSTING_RETRY_SECONDS

    def _can_be_found(self) -> bool:
        with suppress(OSError):
            return read_key(self._home) == self._key and is_still_there(self._address)
        return False

    def _stop_accepting(self) -> None:
        self._is_stopping = True
        with suppress(OSError):
            Client(self._address).close()  # Wakes the listener's thread.

    def _finish(self) -> None:
        for session in list(self._sessions):
            session.join()
        self._stores.close()

    def _let_stoppers_go(self) -> None:
        for channel in self._stoppers:
            channel.close()

    def _accept(self, listener: Listener) -> None:
        while not self._is_stopping:
            try:
                connection = listener.accept()
            except OSError:  # Such as having no file left to open.
                time.sleep(_TICK_SECONDS)
            else:
                threading.Thread(target=self._greet, args=(connection,), name="session", daemon=True).start()

    def _greet(self, connection: Connection) -> None:
        """A client that is not welcomed tries the next service."""
        with ExitStack() as ending, suppress(EOFError, OSError, AuthenticationError):
            channel = ending.enter_context(closing(Channel(connection)))
            limit_stalls(connection, _STALL_SECONDS)
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            if not channel.has_message(_GREETING_SECONDS):
                return
            with self._arriving:
                self._sessions.add(threading.current_thread())
            ending.callback(self._sessions.discard, threading.current_thread())
            try:
                if self._answer(channel, channel.receive(Hello)):
                    self._stoppers.append(channel)
                    self._sessions.discard(threading.current_thread())
                    ending.pop_all()
            except BlockingIOError:
                pass  # It stalled.
            except Exception as error:  # noqa: BLE001 - the client reports it
                channel.send(Failed.of(error))

    def _answer(self, channel: Channel, hello: Hello) -> bool:
        """Whether the client waits for the service's end."""
        if hello.release != self._release and release_on_disk() != self._release:
            self.must_restart = self._is_asked_to_stop = True
            return False
        if self._is_stopping:
            return False
        if hello.version != VERSION:
            raise ServiceError(
                f"the service speaks version {VERSION} of the protocol, and this program version {hello.version}. "
                "Upgrade or restart the older one."
            )
        match purpose := from_plain(hello.purpose, Purpose):
            case Stop(to_restart):
                channel.send(Welcome())
                self.must_restart, self._is_asked_to_stop = to_restart, True
                return True
            case YieldPort():
                self._stop_hosting()
                channel.send(Welcome())
            case AskStatus():
                channel.send(Welcome())
                channel.send(
                    Returned(ServiceStatus(os.getpid(), self._started, bool(self._manager), self._stores.status()))
                )
            case _ if self._stores.is_replaced(hello.user):  # What it stored would go to a file with no name.
                self.must_restart = self._is_asked_to_stop = True
            case Call() if self._is_asked_to_stop:
                pass  # It is for the next service.
            case _:
                if is_call := isinstance(purpose, Call):
                    self._calls.add(channel)

                def must_end() -> bool:
                    return self._is_stopping or (is_call and self._is_asked_to_stop)

                try:
                    serve(channel, purpose, User(self._home, hello.user), hello.passphrase, self._stores, must_end)
                finally:
                    self._calls.discard(channel)
                    self._needed_at = time.monotonic()
        return False
