"""The service as it runs from login on, with the manager inside it."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

from revoir.home.managers import DEFAULT_PORT
from revoir.home.user import User
from revoir.home.users import required
from revoir.model.errors import ServiceError
from revoir.protocol.control import service_status, stop_service
from revoir.service.__main__ import run_as_this_process
from revoir.service.server import AlreadyRunningError, Service
from revoir.web.server import Manager

_RETRY_SECONDS = 0.2


def run_installed(user: User, port: int | None = None) -> None:
    """The service with the manager inside it, until it is stopped. It takes over from one that a client started."""
    port = DEFAULT_PORT if port is None else port
    service = Service(user.home, partial(Manager, required(user), port, everyone=True, unattended=True))
    with ExitStack() as running:
        while True:
            with suppress(AlreadyRunningError):
                running.enter_context(service)
                break
            if (other := service_status(user.home)) and other.is_installed:
                raise ServiceError("the installed service is running already.")
            stop_service(user.home)
            time.sleep(_RETRY_SECONDS)
        run_as_this_process(service, user.home)
    if service.must_restart and user.home.exists():
        os.execv(sys.executable, sys.orig_argv)  # With the code that is now on the disk, and holding no passphrase.
