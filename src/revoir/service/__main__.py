"""The service as a client starts it: `python -m revoir.service HOME`."""

import os
import signal
import sys
from pathlib import Path

from revoir.model.errors import RevoirError
from revoir.service.server import AlreadyRunningError, Service


def main() -> None:
    os.umask(0o077)
    try:
        with Service(Path(sys.argv[1])) as service:
            signal.signal(signal.SIGTERM, lambda *_: service.stop())
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # A traceback could quote a private page.
            service.run()
    except AlreadyRunningError:
        pass
    except (RevoirError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
