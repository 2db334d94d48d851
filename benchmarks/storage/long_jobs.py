"""How long a forget, a purge and a compaction hold up recording.

A recorder stores a visit with five components ten times a second, and waits until each is in the archive. Meanwhile
the jobs run on a copy of a large archive. The longest wait should stay below a second.

    python -m benchmarks.storage.long_jobs [VISITS]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.lifetime import LONGEST_HISTORY, archive_of
from revoir.home.user import User
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.protocol.control import stop_service
from revoir.record.recorder import Recorder

JOBS = {
    "nothing": lambda home: time.sleep(5),
    "forget": lambda home: _command(home, "forget", LONGEST_HISTORY, "--yes"),
    "purge": lambda home: _command(home, "purge", "--free", f"{_size(home) // 10}B", "--yes"),
    "compact": lambda home: _command(home, "compact"),
}
TARGET_SECONDS = 1


def _command(home: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "revoir", *arguments]
    subprocess.run(command, env=os.environ | {"REVOIR_HOME": str(home)}, check=True, capture_output=True)


def _size(home: Path) -> int:
    return User(home).archive_path.stat().st_size


def _wait_for_one_visit(recorder: Recorder) -> float:
    started, visit = time.monotonic(), Visit(f"https://live.example/{now()}", now(), Via.BROWSER)
    recorder.visit(visit)
    for name, kind, role in [
        ("", Kind.DOCUMENT, Role.SOURCE),
        *((name, Kind.IMAGE, Role.COMPONENT) for name in "abcde"),
    ]:
        body = Body(os.urandom(2000).hex().encode())
        recorder.exchange(Exchange(Request(visit.url + name), now(), kind, 200, body=body), visit, role)
    recorder.flush()
    return time.monotonic() - started


def waits_during(job: Callable[[Path], None], home: Path, recorder: Recorder) -> list[float]:
    waits = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job, home)
        while not running.done():
            waits.append(_wait_for_one_visit(recorder))
            time.sleep(max(0.1 - waits[-1], 0))
    running.result()
    return waits


def main(visits: int) -> bool:
    longest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        home = Path(shutil.copytree(archive_of(visits).home, Path(folder) / "home"))
        print(f"{visits:,} visits, {_size(home) / 1e6:,.0f} MB, load {os.getloadavg()[0]:.1f}")
        with Recorder(User(home)) as recorder:
            _wait_for_one_visit(recorder)  # The service starts.
            for name, job in JOBS.items():
                started, waits = time.monotonic(), waits_during(job, home, recorder)
                longest = max(longest, *waits)
                figures = f"median wait {statistics.median(waits):.2f} s, longest {max(waits):.2f} s"
                print(f"{name:8} took {time.monotonic() - started:5.1f} s; {figures}", flush=True)
        stop_service(home)
    return longest < TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 50_000))
