"""The real service, on its real socket, either in the test's own process or in one of its own."""

import os
import signal
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from revoir.protocol.client import launch as service_in_a_process  # noqa: F401 - conftest replaces the original
from revoir.protocol.control import service_status, user_status
from revoir.protocol.outbox import Outbox
from revoir.service import chores, scheduler
from revoir.service.server import AlreadyRunningError, Service
from tests.support.command import wait_for


def service_on_a_thread(home):
    def run():
        with suppress(AlreadyRunningError), Service(home) as service:
            service.run()

    thread = threading.Thread(target=run, name="service", daemon=True)
    thread.start()
    return lambda: not thread.is_alive()


def signal_service(home, number=signal.SIGKILL):
    pid = service_status(home).pid
    assert pid != os.getpid()
    os.kill(pid, number)
    return pid


def background_work(user):
    """A context manager within which the service does its chores."""
    return closing(Outbox(user, records=False))


def pace_chores(monkeypatch, every, *, renders=False):
    """For archives that the service opens from now on."""
    paced = [replace(chore, every=every) for chore in chores.CHORES if renders or chore.name != "Rendering"]
    monkeypatch.setattr(scheduler, "CHORES", paced)
    monkeypatch.setattr(chores, "_SETTLED", 0)


@contextmanager
def stopped_source(user, problem):
    with closing(Outbox(user)) as source:
        source.report_settings(problem)
        wait_for(lambda: user_status(user).problem)
        yield
