"""`kill -9` at seeded random times: of a source or command, of the service under it, or of both at once."""

import random
import shutil
import signal
import time
from enum import Enum

from benchmarks.faults.child import CAP_SECONDS, Child, command, revoir, verified
from benchmarks.faults.pages import browse, write_warc
from benchmarks.processes import end_service, kill_service, services, until_let_go, working_service
from tests.support.command import wait_for

DOOMED = "doomed.test"
COMMANDS = {
    "import": ("import",),
    "compact": ("compact",),
    "purge": ("purge", "--where", f"site is {DOOMED}", "--yes"),
    "forget": ("forget", DOOMED, "--yes", "--no-browser"),
    "encrypt": ("encrypt",),
}
# If the killed command had already committed, there is nothing to forget, or the archive is encrypted.
_CODES_WHEN_REPEATED = {"forget": (0, 1), "encrypt": (0, 2)}
_ATTEMPTS = 20


class Victim(Enum):
    CLIENT = "the client"
    SERVICE = "the service"
    BOTH = "both"


def kill(victim, child, home):
    """Gives the moment."""
    doomed = [] if victim is Victim.CLIENT else services(home)
    killed = time.monotonic()
    if victim is not Victim.SERVICE:
        child.process.kill()
    for service in doomed:
        service.kill()
    if victim is Victim.BOTH:
        child.process.join()
        kill_service(home)  # The client may have just started another.
    return killed


def kill_recording(folder, victim, count, seed):
    """Gives the age in seconds of the oldest page that was lost. If the source lives, none may be."""
    chance, oldest = random.Random(seed), 0
    for number in range(count):
        home = folder / str(number // 3)  # Most runs begin on what a kill left.
        child = Child(home, browse, f"run{number}.test", 150 if victim is Victim.SERVICE else 10_000)
        if victim is Victim.SERVICE or number % 4 != 3:  # Otherwise the service may still be starting.
            wait_for(lambda: child.output)  # noqa: B023
        time.sleep(chance.uniform(0, 1.4))
        killed = kill(victim, child, home)
        ended = child.end()
        assert ended.code == (0 if victim is Victim.SERVICE else -signal.SIGKILL), ended.output
        until_let_go(home)
        stored = dict(verified(home))
        handed_over = [line.split() for line in ended.output.split("\n")[:-1]]
        lost = {url: killed - float(when) for url, when in handed_over if url not in stored}
        assert not (lost and victim is Victim.SERVICE), lost
        oldest = max([oldest, *lost.values()])
    return oldest


def victims_of(name):
    """An archive is encrypted by the command itself."""
    return [Victim.CLIENT] if name == "encrypt" else list(Victim)


def kill_command(folder, name, victims, seed):
    """Nothing else is touched, and running it again gives what an unbroken run gives. Only kills that land count."""
    original, home, arguments = folder / "original", folder / "home", COMMANDS[name]
    revoir(original, "import", write_warc(folder / "old.warc", ["kept.test", DOOMED]))
    if name == "import":
        arguments += (write_warc(folder / "new.warc", ["new.test"], 200),)
    before = verified(original)

    def at_work():
        """The command on a new copy of the home, from when the archive has been opened for it."""
        end_service(home)
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(original, home)
        child = Child(home, command, *arguments)
        while name != "encrypt" and child.process.is_alive() and not working_service(home):
            child.process.join(0.005)
        return child

    unbroken, began = at_work(), time.monotonic()
    unbroken.process.join(CAP_SECONDS)
    longest = time.monotonic() - began
    assert unbroken.end().code == 0
    after, chance = verified(home), random.Random(seed)
    assert (after != before) == (name in ("import", "purge", "forget"))
    for victim in victims:
        delays = (chance.uniform(0, longest / attempt) for attempt in range(1, _ATTEMPTS))
        attempts = (_killed(victim, at_work(), home, delay) for delay in delays)
        ended = next(filter(None, attempts), None)
        assert ended, f"no kill of {victim.value} came in time"
        until_let_go(home)
        left = verified(home)
        assert before & after <= left <= before | after
        if victim is Victim.SERVICE and (name == "import" or not ended.code):  # An import is a source, and goes on.
            assert (ended.code, left) == (0, after), ended.output
        elif victim is Victim.SERVICE:
            assert ended.code == 2 and "Try again" in ended.output, ended.output
        revoir(home, *arguments, expect=_CODES_WHEN_REPEATED.get(name, (0,)))
        assert verified(home) == after
        files = [path.read_bytes() for path in home.glob("users/*/archive/*")]
        if name in ("forget", "encrypt"):
            assert files and not any(DOOMED.encode() in data for data in files)


def _killed(victim, child, home, delay):
    """How it ended, or None if the kill came too late."""
    child.process.join(delay)
    is_in_time = child.process.is_alive() and (victim is Victim.CLIENT or working_service(home))
    kill(victim, child, home)
    ended = child.end()
    return ended if is_in_time and (victim is Victim.SERVICE or ended.code == -signal.SIGKILL) else None
