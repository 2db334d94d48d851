"""Running Revoir in a process of its own, under a cap on memory and time. Forking saves each one the imports."""

import multiprocessing
import os
import pickle
import re
import resource
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.cli.main import main
from revoir.home.user import User
from revoir.model.limits import GIB

CAP_BYTES = 2 * GIB
CAP_SECONDS = 60
_USUAL_OPEN_FILES = 256  # What macOS gives a program; Linux gives 1,024.
_FORKS = multiprocessing.get_context("forkserver")
_COMMANDS = ("import_", "upkeep", "purge", "forget", "encrypt", "pages", "wrap", "serve")
_FORKS.set_forkserver_preload([__name__, "pytest", "filelock", *(f"revoir.cli.{name}" for name in _COMMANDS)])


class Ended(NamedTuple):
    code: int
    output: str
    value: object = None
    seconds: float = 0  # Of processor time.
    peak_bytes: int = 0


class Child:
    """Runs `function(user, *arguments)`, and has begun to by the time that this returns."""

    def __init__(self, home, function, *arguments):
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name)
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
        self.process.join(seconds)
        is_late = self.process.is_alive()
        self.process.kill()
        self.process.join()
        with self._folder:
            output, result = self.output, self._path / "result"
            measured = pickle.loads(result.read_bytes()) if result.exists() else ()
        assert not is_late, f"still running after {seconds} s"
        assert "Traceback" not in output, output[-3000:]
        return Ended(self.process.exitcode, output, *measured)


def _inside(folder, begun, home, function, arguments):
    _cap(CAP_BYTES)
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


def _cap(size):
    resource.setrlimit(resource.RLIMIT_DATA, (size, resource.RLIM_INFINITY))


def lift_cap():
    _cap(resource.RLIM_INFINITY)


@contextmanager
def uncapped(browser):
    """Enters a browser that would otherwise inherit the cap, which is meant for Revoir."""
    lift_cap()
    with browser:
        _cap(CAP_BYTES)
        yield browser


def allow_open_files(count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


class Meter:
    """Each call gives a running process's processor time since the last call, and its peak memory so far."""

    def __init__(self, pid="self"):
        self._folder, self._seconds = Path(f"/proc/{pid}"), 0

    def __call__(self):
        ticks = (self._folder / "stat").read_text().rpartition(")")[2].split()[11:13]
        before, self._seconds = self._seconds, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        peak = re.search(r"VmHWM:\s*(\d+)", (self._folder / "status").read_text())[1]
        return Ended(0, "", None, self._seconds - before, int(peak) * 1024)


def under_cap(home, trials, seconds=300):
    """What `trials(user, meter)` yields in a child. The archive must verify afterwards."""
    ended = Child(home, _all_of, trials).end(seconds)
    assert ended.code == 0, ended.output[-1000:]
    verified(home)
    return ended.value


def _all_of(user, trials):
    return list(trials(user, Meter()))


def command(_user, *arguments):
    sys.argv = ["revoir", *map(str, arguments)]
    main()


def revoir(home, *arguments, expect=(0,), seconds=CAP_SECONDS):
    ended = Child(home, command, *arguments).end(seconds)
    assert ended.code in expect, (str(arguments)[:200], ended.code, ended.output[-1000:])
    return ended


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
