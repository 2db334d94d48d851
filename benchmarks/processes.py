"""A home's service as the system sees it, and what processes cost. Nothing here asks the service, which may be busy."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.command import wait_for

_GONE = (psutil.Error, FileNotFoundError, ProcessLookupError)
# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURED = Path(__file__).with_name("measured.py")


class Cost(NamedTuple):
    seconds: float  # Of processor time.
    peak_bytes: int


def processes_with(*arguments):
    """Those whose command line has these in a row."""
    found = []
    for pid in psutil.pids():
        with suppress(*_GONE):
            if "\0".join(["", *arguments, ""]).encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(psutil.Process(pid))
    return found


def services(home):
    """One that is still starting counts, so for a moment there can be several."""
    return processes_with("revoir.service", str(Path(home).absolute()))


def working_service(home):
    """The one that has an archive open, if any."""
    for service in services(home):
        with suppress(*_GONE):
            if any(file.path.endswith("-wal") for file in service.open_files()):
                return service
    return None


def kill_service(home):
    """Tells whether there was one."""
    killed = services(home)
    for service in killed:
        with suppress(*_GONE):
            service.kill()
    return bool(killed)


def until_let_go(home):
    """The service finishes what a client left it, even one that was killed, and then closes the archive."""
    wait_for(lambda: not working_service(home))


def end_service(home):
    """It would otherwise linger, and hold its lock in the home."""
    until_let_go(home)
    for service in services(home):
        with suppress(*_GONE):
            service.terminate()
            while service.status() != psutil.STATUS_ZOMBIE or service.num_threads() > 1:
                time.sleep(0.01)


class Meter:
    """Of a home's services and the processes `pids`, without their children.

    Each call gives their processor time since the last, and the sum of their peaks of memory. A service counts for as
    long as it was sampled, and lingers for long enough after its last client.
    """

    def __init__(self, home, *pids):
        self._home, self._pids = home, pids
        self._seconds, self._counted, self._peak = {}, 0, 0
        self()

    def sample(self):
        peak = 0
        for pid in (*self._pids, *(service.pid for service in services(self._home))):
            with suppress(*_GONE):
                self._seconds[pid] = sum(psutil.Process(pid).cpu_times()[:2])
                peak += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))) * 1024
        self._peak = max(self._peak, peak)

    def __call__(self):
        self.sample()
        before, self._counted = self._counted, sum(self._seconds.values())
        peak, self._peak = self._peak, 0
        return Cost(self._counted - before, peak)


def python_cost(home, *arguments):
    """Runs Python. Gives its seconds, its seconds of CPU and its peak megabytes, with those of the home's service."""
    command, meter = [sys.executable, _MEASURED, sys.executable, *arguments], Meter(home)
    environment, said = os.environ | {"REVOIR_HOME": str(home)}, None
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not said:
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=2)
            meter.sample()
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed: {said[1].decode()}")
    (seconds, processor, peak), service = map(float, said[0].split()), meter()
    return seconds, processor + service.seconds, peak + service.peak_bytes / 1e6
