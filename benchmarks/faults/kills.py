"""`kill -9` at seeded random times."""

import random
import shutil
import signal
import time

from benchmarks.faults.child import Child, command, revoir, verified
from benchmarks.faults.pages import browse, write_warc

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


def kill_recording(folder, count, seed):
    """Gives the age in seconds of the oldest page that was lost."""
    chance, oldest = random.Random(seed), 0
    for number in range(count):
        home = folder / str(number // 3)  # Most runs begin on what a kill left.
        child = Child(home, browse, f"run{number}.test", 10_000)
        time.sleep(chance.uniform(0, 1.6))
        killed = time.monotonic()
        child.process.kill()
        ended = child.end()
        assert ended.code == -signal.SIGKILL, ended.output
        stored = dict(verified(home))
        handed_over = [line.split() for line in ended.output.split("\n")[:-1]]
        oldest = max([oldest, *(killed - float(when) for url, when in handed_over if url not in stored)])
    return oldest


def kill_command(folder, name, count, seed):
    """Nothing else is touched, and running it again gives what an unbroken run gives. Only kills that land count."""
    original, home, arguments = folder / "original", folder / "home", COMMANDS[name]
    revoir(original, "import", write_warc(folder / "old.warc", ["kept.test", DOOMED]))
    if name == "import":
        arguments += (write_warc(folder / "new.warc", ["new.test"], 200),)
    before = verified(original)
    shutil.copytree(original, home)
    longest = revoir(home, *arguments).seconds
    after, chance = verified(home), random.Random(seed)
    assert (after != before) == (name in ("import", "purge", "forget"))
    while count:
        shutil.rmtree(home)
        shutil.copytree(original, home)
        child = Child(home, command, *arguments)
        child.process.join(chance.uniform(0, 1.5 * longest))
        child.process.kill()
        if child.end().code != -signal.SIGKILL:
            continue
        count -= 1
        assert before & after <= verified(home) <= before | after
        revoir(home, *arguments, expect=_CODES_WHEN_REPEATED.get(name, (0,)))
        assert verified(home) == after
        files = [path.read_bytes() for path in home.glob("users/*/archive/*")]
        if name in ("forget", "encrypt"):
            assert files and not any(DOOMED.encode() in data for data in files)
