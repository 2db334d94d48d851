"""What the machine does to an archive: two sources, a clock that steps back, a disk that fills or turns read-only."""

import errno
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.faults.child import Child, call, keep_service_inside, revoir, verified
from benchmarks.faults.kills import COMMANDS, DOOMED
from benchmarks.faults.pages import browse, view, write_warc
from benchmarks.faults.served import Served
from benchmarks.processes import end_service, kill_service, services
from revoir.record.recorder import Recorder
from tests.support import warcs
from tests.support.command import wait_for


def two_sources(folder, pages):
    """Two sources record into a new archive, while a third imports, compacts, purges and forgets."""
    home = folder / "home"
    sources = [Child(home, browse, site, pages) for site in ("one.test", "two.test")]
    try:
        revoir(home, "import", write_warc(folder / "a.warc", [DOOMED]))
        for name in ("compact", "purge"):
            revoir(home, *COMMANDS[name])
        revoir(home, "import", write_warc(folder / "b.warc", ["other.test"]))
        revoir(home, "forget", "other.test", "--yes", "--no-browser")
    finally:
        codes = [source.end().code for source in sources]
    assert codes == [0, 0]
    expected = {f"https://{site}/{number}" for site in ("one.test", "two.test") for number in range(pages)}
    assert set(dict(verified(home))) == expected


def clock_steps_back(folder):
    """Every visit is kept under the time that the clock gave, also those that now lie in the future."""
    home, url = folder / "home", "https://a.test/"
    call(home, _view_as_the_clock_steps, url)
    assert len(verified(home)) == 3
    assert revoir(home, "cat", url, "--at", "yesterday").output == "<p>fern -400"
    for arguments in (("timeline", url), ("diff", url), ("search", "fern"), ("stats",), ("purge", "--dry-run")):
        revoir(home, *arguments)
    assert '"visits": 3' in revoir(home, "list", "--json").output


def _view_as_the_clock_steps(user, url):
    keep_service_inside()
    real = time.time_ns
    with Recorder(user) as recorder:
        for days in (400, 0, -400):
            with patch("time.time_ns", lambda days=days: real() + days * 86_400 * 10**9):
                view(recorder, url, f"<p>fern {days}")
                recorder.flush()


def small_disk(folder):
    """On a tmpfs in a mount namespace of its own, which needs no root and leaves nothing behind."""
    line = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", __name__, folder]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def _on_small_disk(folder):
    disk, home = folder / "disk", folder / "disk/home"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    revoir(home, "import", write_warc(folder / "old.warc", ["kept.test", DOOMED]))
    revoir(home, "reindex")
    call(home, _record_while_it_fills, disk / "filler")
    kept = {one for one in verified(home) if DOOMED not in one[0]}
    assert "https://a.test/after" in dict(kept)
    commands = [("import", write_warc(folder / "new.warc", ["new.test"], 200)), ("list",), ("pause",), ("resume",)]
    commands += [("export", disk / "out.zip"), *(COMMANDS[name] for name in ("compact", "purge", "forget", "encrypt"))]
    end_service(home)
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    read_everything(home, folder)
    print("read-only: listed, searched, compared, viewed, exported and verified")
    for arguments in commands:
        _works_or_says_why("read-only", home, arguments, ("read-only", "cannot write"))
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    _fill(disk / "filler")
    read_everything(home, folder)
    print("0 bytes free: listed, searched, compared, viewed, exported and verified")
    (disk / "filler").unlink()
    for name in ("purge", "forget"):
        _free_a_full_disk(folder / name, disk, name)
        print(f"0 bytes free: {name} deleted a body larger than the reserve")
    for spare in (0, 200_000):
        for arguments in commands:
            end_service(home)  # The next has to start on the full disk.
            _fill(disk / "filler", spare)
            _works_or_says_why(f"{spare} bytes free", home, arguments, ("full", "space", "no room"))
            (disk / "filler").unlink()
            assert kept <= verified(home)


def read_everything(home, elsewhere):
    """Of an archive that holds `write_warc`'s pages of kept.test, indexed."""
    url = "https://kept.test/1"
    for arguments in (("list",), ("search", "kept"), ("show", url), ("cat", url), ("list", "--where", "changed")):
        assert "kept.test" in revoir(home, *arguments).output, arguments
    for arguments in (("stats",), ("status",), ("timeline", url), ("diff", url), ("verify", "--deep")):
        revoir(home, *arguments)
    for name in ("out.zip", "out.wacz", "out.csv"):
        revoir(home, "export", elsewhere / name, "--with-signed-in")
        (elsewhere / name).unlink()
    with Served(home) as served:
        assert "10 pages" in served.client.get("/search?q=kept").text
        assert ".png" in served.viewed(url).text
        assert [served.client.get(path).status for path in ("/", "/status", "/statistics")] == [200] * 3


def _free_a_full_disk(folder, disk, command):
    folder.mkdir()
    home, large = disk / "purged", folder / "large.warc"
    large.write_bytes(warcs.response(f"https://{DOOMED}/large", random.Random(0).randbytes(22_000_000)))
    revoir(folder / "roomy", "import", large, write_warc(folder / "old.warc", ["kept.test", DOOMED]))
    revoir(folder / "roomy", "reindex")
    shutil.copytree(folder / "roomy", home, ignore=shutil.ignore_patterns("service.*"))  # No service has run there.
    _fill(disk / "filler")
    revoir(home, *COMMANDS[command])
    assert shutil.disk_usage(disk).free > 22_000_000
    assert {url.split("/")[2] for url, _ in verified(home)} == {"kept.test"}
    end_service(home)
    shutil.rmtree(home)
    (disk / "filler").unlink()


def _works_or_says_why(state, home, arguments, causes):
    ended = revoir(home, *arguments, expect=(0, 1, 2))  # With 1, a purge has left nothing to forget.
    is_clear = not ended.code or any(cause in ended.output.lower() for cause in (*causes, "nothing to forget"))
    print(state, arguments[0], ended.output.strip().splitlines()[-1] if ended.code else "works", sep=": ")
    assert is_clear, (state, arguments, ended.output)


def _fill(path, spare=0):
    with path.open("wb", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        filler.truncate(filler.tell() - spare)


def _record_while_it_fills(user, filler):
    told = []
    with Recorder(user, told.append) as recorder:
        _fill(filler)
        view(recorder, "https://a.test/during", "<p>during")
        wait_for(lambda: any("Recording has stopped" in message for message in told), 20)
        assert kill_service(user.home)  # The next has to start on the full disk.
        wait_for(lambda: services(user.home))
        time.sleep(2)
        filler.unlink()
        wait_for(lambda: "Recording has resumed." in told, 20)
        view(recorder, "https://a.test/after", "<p>after")


if __name__ == "__main__":
    from benchmarks.faults import machine  # Children look functions up by their module's name.

    machine._on_small_disk(Path(sys.argv[1]))
