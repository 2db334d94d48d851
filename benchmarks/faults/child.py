"""Running Revoir in a process of its own, under a cap on memory and time. Forking saves each one the imports.

A service inherits the caps from the child that starts it, so the process that runs the trials must never start one.
"""

import multiprocessing
import os
import pickle
import resource
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.processes import Meter, end_service, services
from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.cli.main import COMMANDS, main
from revoir.home.user import User
from revoir.model.limits import GIB
from revoir.protocol import client
from tests.support.servers.service import service_on_a_thread

CAP_BYTES = 2 * GIB
CAP_SECONDS = 60
_USUAL_OPEN_FILES = 256  # What macOS gives a program; Linux gives 1,024.
_FORKS = multiprocessing.get_context("forkserver")
_COMMAND_MODULES = sorted({"revoir.cli." + place.partition(":")[0] for place in COMMANDS.values()})
_FORKS.set_forkserver_preload([__name__, "pytest", "filelock", *_COMMAND_MODULES])


class Ended(NamedTuple):
    """The costs include those of the home's service."""

    code: int
    output: str
    value: object = None
    seconds: float = 0  # Of processor time.
    peak_bytes: int = 0


class Child:
    """Runs `function(user, *arguments)`, and has begun to by the time that this returns."""

    def __init__(self, home, function, *arguments):
        self._folder = tempfile.TemporaryDirectory()
        self._path, self._home, self._service_meter = Path(self._folder.name), home, Meter(home)
        listening, begun = _FORKS.Pipe(duplex=False)
        self.process = _FORKS.Process(target=_inside, args=(self._path, begun, Path(home), function, arguments))
        self.process.start()
        with listening:
            begun.close()
            listening.recv()

    @property
    def output(self):
        return (self._path / "output").read_text(errors="replace")

    def end(self, seconds=CAP_SECONDS):
        deadline = time.monotonic() + seconds
        while self.process.is_alive() and time.monotonic() < deadline:
            self.process.join(1)
            self._service_meter.sample()
        is_late = self.process.is_alive()
        self.process.kill()
        self.process.join()
        with self._folder:
            output, result = self.output, self._path / "result"
            value, used, peak = pickle.loads(result.read_bytes()) if result.exists() else (None, 0, 0)
        assert not is_late, f"still running after {seconds} s"
        assert "Traceback" not in output, output[-3000:]
        _require_cap(self._home)
        service = self._service_meter()
        return Ended(self.process.exitcode, output, value, used + service.seconds, peak + service.peak_bytes)


def _require_cap(home):
    for service in services(home):
        with suppress(psutil.NoSuchProcess):
            assert service.rlimit(resource.RLIMIT_DATA)[0] == CAP_BYTES, "the service has escaped the cap"


def _inside(folder, begun, home, function, arguments):
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, resource.RLIM_INFINITY))
    allow_open_files(_USUAL_OPEN_FILES)
    os.environ |= {"REVOIR_HOME": str(home), "no_proxy": "*", "REVOIR_PASSPHRASE": "correct horse battery staple"}
    with (folder / "output").open("wb") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    begun.send(None)
    value = None
    try:
        value = function(User(home), *arguments)
    finally:
        used = resource.getrusage(resource.RUSAGE_SELF)
        (folder / "draft").write_bytes(pickle.dumps((value, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)))
        (folder / "draft").rename(folder / "result")


def keep_service_inside():
    """For a child whose patches must hold in the service too. That then runs on a thread."""
    client.launch = service_on_a_thread


def allow_open_files(count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def under_cap(home, trials, seconds=300):
    """What `trials(user, meter)` yields in a child. The archive must verify afterwards."""
    ended = Child(home, _all_of, trials).end(seconds)
    assert ended.code == 0, ended.output[-1000:]
    verified(home)
    return ended.value


def _all_of(user, trials):
    return list(trials(user, Meter(user.home, os.getpid())))


def command(_user, *arguments):
    sys.argv = ["revoir", *map(str, arguments)]
    main()


def revoir(home, *arguments, expect=(0,), seconds=CAP_SECONDS):
    ended = Child(home, command, *arguments).end(seconds)
    assert ended.code in expect, (str(arguments)[:200], ended.code, ended.output[-1000:])
    return ended


def measured(home, *arguments, **options):
    """As `revoir`, but with a new service, whose peak of memory is then this command's."""
    end_service(home)
    return revoir(home, *arguments, **options)


def call(home, function, *arguments):
    ended = Child(home, function, *arguments).end()
    assert ended.code == 0, (ended.code, ended.output[-1000:])
    return ended.value


def verified(home):
    """Checks the archive as `revoir verify --deep` does, and gives the URL and hash of each stored answer."""
    return call(home, _verified)


def _verified(user):
    sql = "SELECT url, sha256 FROM exchanges JOIN urls ON urls.id = url_id JOIN bodies ON bodies.id = body_id"
    with Archive.open(user.archive_path) as archive:
        assert list(verify(archive)) == []
        return set(archive.database.run(sql))
