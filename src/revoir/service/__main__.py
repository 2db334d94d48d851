"""The service as a process. A client starts it as `python -m revoir.service HOME`."""

import os
import signal
import sys
import tempfile
from pathlib import Path

from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.protocol.client import is_service
from revoir.service.server import AlreadyRunningError, Service
from revoir.system.processes import allow_open_files


def run_as_this_process(service: Service, home: Path) -> None:
    """Until it is stopped. It outlives whoever started it, so it does without their limits and temporary folder."""
    is_service.set()
    tempfile.tempdir = str(home.absolute())
    allow_open_files(limits.PROXY_OPEN_FILES)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    service.run()


def main() -> None:
    os.umask(0o077)
    try:
        with Service(home := Path(sys.argv[1])) as service:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # A traceback could quote a private page.
            run_as_this_process(service, home)
    except AlreadyRunningError:
        pass
    except (RevoirError, OSError) as error:
        sys.exit(str(error))
    os._exit(0)  # Python would wait for a check of a slow site, which keeps the archive open.


if __name__ == "__main__":
    main()
