"""Do other tools accept Revoir's exports? Run: python -m benchmarks.storage.interchange [REVOIR_HOME]

wacz and pywb are installed under benchmarks/.work, each in an environment of its own. pywb is GPL: it is only ever
run here, on loopback, and nothing imports it. Without a home, a small archive of hard cases is exported.
"""

import http.client
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.load import is_listening
from benchmarks.peers import OFFLINE, tool
from revoir.archive.archive import Archive
from revoir.formats.exporting.selection import Selection
from revoir.home.user import User
from revoir.model.moments import stamp
from tests.support.command import Revoir, wait_for
from tests.support.exports import ANSWERS, record_hard_cases

Answers = dict[tuple[str, str], bytes]


def accepts(label: str, *command: str | Path) -> bool:
    done = subprocess.run(command, env=OFFLINE, capture_output=True, text=True)
    print(f"{label}: {'accepted' if done.returncode == 0 else 'REFUSED ' + done.stdout + done.stderr}")
    return done.returncode == 0


def stored_answers(user: User) -> Answers:
    """Each distinct whole answer to a GET, by URL and the last second that it was seen: often a revisit."""
    with Archive.open(user.archive_path) as archive:
        visits = Selection().choose(archive).visits()
        exchanges = (one.exchange for visit in visits for one in archive.visits.components(visit.id))
        last = {
            (one.url, one.body.id): stamp(one.seen)
            for one in exchanges
            if one.body and (one.method, one.status, one.error) == ("GET", 200, None)
        }
        return {(url, when): archive.bodies.read(body_id) for (url, body_id), when in last.items()}


@contextmanager
def pywb(folder: Path, warc: Path) -> Iterator[tuple[subprocess.Popen, int]]:
    for arguments in (("init", "c"), ("add", "c", warc)):
        subprocess.run(
            [tool("pywb", "wb-manager"), *arguments], cwd=folder, env=OFFLINE, check=True, capture_output=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [tool("pywb", "wayback"), "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(
        command, cwd=folder, env=OFFLINE, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
    ) as server:
        try:
            wait_for(lambda: is_listening(port))
            yield server, port
        finally:
            server.terminate()


def replayed(port: int, url: str, when: str) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", f"/c/{when.ljust(14, '0')}id_/{url}")
        return connection.getresponse().read()
    finally:
        connection.close()


def compare(folder: Path, user: User, answers: Answers) -> bool:
    warc, wacz = folder / "out.warc.gz", folder / "out.wacz"
    for path in (warc, wacz):
        start = time.monotonic()
        Revoir(user.home)("export", path, "--with-signed-in")
        print(f"{path.name}: {path.stat().st_size:,} bytes in {time.monotonic() - start:.1f} s")
    checked = accepts("warcio check", sys.executable, "-m", "warcio.cli", "check", warc)
    validated = accepts("wacz validate", tool("wacz", "wacz"), "validate", "-f", wacz)
    with pywb(folder, warc) as (_, port):
        wrong = [key for key, body in answers.items() if replayed(port, *key) != body]
    print(f"pywb: {len(answers) - len(wrong)} of {len(answers)} bodies equal", *wrong[:10], sep="\n  ")
    return checked and validated and not wrong


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sys.argv[1:]:
            user = User(Path(sys.argv[1]))
            answers = stored_answers(user)
        else:
            user, answers = User(folder / "home"), ANSWERS
            record_hard_cases(user)
        sys.exit(0 if compare(folder, user, answers) else 1)


if __name__ == "__main__":
    main()
