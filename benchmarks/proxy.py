"""The recording proxy beside mitmproxy and pywb: `python -m benchmarks.proxy [SECONDS [ROUNDS [same|distinct|gzip]]]`.

curl asks nginx for the Python manual's pages over HTTPS, with a browser's headers and a new URL each time. With
`distinct`, no two bodies are alike either; with `gzip`, they come compressed. The proxies take turns, a fresh one each
time, and what they stored is counted afterwards. Only `same`, for which the targets were set, fails by missing one.
"""

import gzip
import itertools
import random
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.load import PAGES, cpu_seconds, direct, fetch, origin, peak_megabytes, serving
from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import SearchIndex
from tests.support.command import Revoir, wait_for

CONNECTIONS = 32
BROWSER = [
    option
    for header in (
        "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
        "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Language: en-GB,en;q=0.5",
        "Accept-Encoding: gzip, deflate, br, zstd",
        "Upgrade-Insecure-Requests: 1",
        "Sec-Fetch-Dest: document",
        "Sec-Fetch-Mode: navigate",
        "Sec-Fetch-Site: none",
        "Sec-Fetch-User: ?1",
    )
    for option in ("-H", header)
]


def manual(base):
    """Endless: each URL, and the least size of its answer."""
    shrinking = 30 if base.endswith("/gzip") else 1
    pages = [(path.relative_to(PAGES), path.stat().st_size // shrinking) for path in sorted(PAGES.rglob("*.html"))]
    random.Random(1).shuffle(pages)
    return ((f"{base}/{path}?n={number}", size) for number, (path, size) in enumerate(itertools.cycle(pages)))


def compress_manual(folder):
    """Beforehand, or the origin would take most of a core."""
    for path in PAGES.rglob("*.html"):
        target = folder / f"{path.relative_to(PAGES)}.gz"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.compress(path.read_bytes(), 6))


class Trial:
    """One proxy's turn: requests one at a time, then a burst."""

    def __init__(self, base, seconds):
        self._base, self._seconds = base, seconds
        self.figures = {}
        self.answered = self.failed = 0

    def run(self, process, options, one_by_one=200):
        wanted = manual(self._base)

        def ask(count, connections):
            run = fetch([*options, *BROWSER], list(itertools.islice(wanted, count)), connections)
            self.answered += run.answered
            self.failed += run.failed
            return run

        single = ask(one_by_one, 1)
        rate = single.rate
        for _ in range(2):  # To warm up, and to learn how many requests fill the time.
            rate = max(rate, ask(max(CONNECTIONS, round(rate * 2)), CONNECTIONS).rate)
        before = cpu_seconds(process) if process else 0
        self.burst = ask(round(1.2 * rate * self._seconds), CONNECTIONS)
        self.ended = time.perf_counter()
        self.figures |= {"median ms, 1 connection": single.median_ms, "requests/s": self.burst.rate}
        self.figures |= {"burst, s": self.burst.seconds, "failed": self.failed}
        if process:
            self.figures["CPU ms a request"] = (cpu_seconds(process) - before) * 1000 / self.burst.answered
            self.figures["peak MB"] = peak_megabytes(process)

    def stored(self, count):
        self.figures["not stored"] = max(0, self.answered - count)


def _direct(trial, _folder, ca):
    trial.run(None, direct(ca))


def _revoir(trial, folder, ca):
    with serving(folder, ca) as served, Archive.open(served.user.archive_path) as archive:
        trial.run(served.process, served.proxied)
        # The manager answers only when what was relayed before can be read.
        fetch(["--noproxy", "*", "--oauth2-bearer", served.user.token()], [(f"{served.manager}/status", 1)], 1)
        wait_for(lambda: not SearchIndex(archive.database).last_job_id(), 1800)
        seconds = trial.burst.seconds + time.perf_counter() - trial.ended
        trial.figures["requests/s, indexed"] = trial.burst.answered / seconds
        trial.figures["peak MB"] = max(trial.figures["peak MB"], peak_megabytes(served.process))
    totals = Revoir(folder).json("stats")
    trial.stored(min(totals["exchanges"], totals["visits"]))
    Revoir(folder)("verify")


def _mitmproxy(trial, folder, ca):
    with peers.mitmproxy(folder, ca) as proxy:
        trial.run(*proxy)
    trial.stored(peers.flows_stored(folder))


def _pywb(trial, folder, _ca):
    with peers.pywb_recording(folder) as proxy:
        trial.run(*proxy, one_by_one=30)
    trial.stored(peers.records_stored(folder))


WAYS = {"direct": _direct, "Revoir": _revoir, "mitmproxy": _mitmproxy, "pywb": _pywb}


def report(rounds, bodies):
    """Medians, but the sums of what went wrong. Gives whether every target is met."""
    figures = {
        name: {way: (sum if name in ("failed", "not stored") else median)(values) for way, values in ways.items()}
        for name, ways in rounds.items()
    }
    print(f"{bodies + ' bodies':26}", *(f"{way:>10}" for way in WAYS))
    for name, ways in figures.items():
        print(f"{name:26}", *(f"{ways[way]:10,.2f}" if way in ways else " " * 10 for way in WAYS))
    rates, waits = figures["requests/s"], figures["median ms, 1 connection"]
    ratios = (
        ("mitmproxy's rate", rates["Revoir"] / rates["mitmproxy"], 3),
        ("pywb's rate", rates["Revoir"] / rates["pywb"], 20),
        ("mitmproxy's rate, with indexing", figures["requests/s, indexed"]["Revoir"] / rates["mitmproxy"], 1.5),
    )
    for name, ratio, target in ratios:
        print(f"{ratio:.2f}x {name}; target of {target}x {'met' if ratio >= target else 'missed'}")
    added = (waits["Revoir"] - waits["direct"]) / (waits["mitmproxy"] - waits["direct"])
    print(f"{added:.2f}x the wait that mitmproxy adds; target of 0.5x {'met' if added <= 0.5 else 'missed'}")
    if figures["failed"]["Revoir"] or figures["not stored"]["Revoir"]:
        sys.exit("Revoir failed or lost requests.")
    return added <= 0.5 and all(ratio >= target for _, ratio, target in ratios)


def main(seconds=30, rounds=3, bodies="same"):
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name, origin(Path(name)) as site:
        compress_manual(Path(name, "gzip"))
        for _, (way, take_turn) in itertools.product(range(int(rounds)), WAYS.items()):
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(f"{site}/{bodies}", 1 if way == "direct" else float(seconds))
                take_turn(trial, Path(folder), Path(name) / "ca.pem")
            for figure, value in trial.figures.items():
                results[figure][way].append(value)
    return int(not report(results, bodies) and bodies == "same")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
