"""The privacy filter's errors and cost: `python -m benchmarks.privacy [applications|samples|speed]...`.

A recorded browser signs in to MediaWiki (Debian's package, with php-cli and php-sqlite3), Django's admin and
JupyterLab, and the archive is then searched for their secrets. It fails if one is left.
"""

import sys

from benchmarks.privacy import errors, speed
from revoir.protocol import client
from tests.support.servers.service import service_on_a_thread

if __name__ == "__main__":
    client.launch = service_on_a_thread  # The filter runs in the service, and must be watched from here.
    parts = sys.argv[1:] or ["applications", "samples", "speed"]
    outcomes = [errors.measure_application(name) for name in errors.APPLICATIONS if "applications" in parts]
    if "samples" in parts:
        errors.measure_samples()
    if "speed" in parts:
        speed.measure()
    sys.exit(not all(outcomes))
