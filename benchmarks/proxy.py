"""The recording proxy beside its peers: `python -m benchmarks.proxy [SECONDS [ROUNDS [distinct|same [PEER...]]]]`.

curl asks nginx for the Python manual's pages over HTTPS, with a browser's headers and a new URL each time. With
`distinct`, which has the target, they come in gzip and no two are alike; with `same`, they are plain and repeat. The
proxies take turns, a fresh one each time. Revoir's time runs until every page is stored, and its CPU time and memory
include the service's. Indexing and compacting, which wait while recording is busy, are not timed.
"""

import itertools
import random
import struct
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.load import PAGES, cpu_seconds, direct, fetch, origin, peak_megabytes, serving
from revoir.archive.archive import Archive
from revoir.protocol.control import service_status, stop_service
from tests.support.command import Revoir, wait_for

TARGET = 3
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


_CRC_POLYNOMIAL = 0x104C11DB7
_WHOLE_PAGES = "SELECT count(*) FROM visits JOIN exchanges ON exchanges.id = source_id WHERE error IS NULL"


def numeral(number):
    """A multiple of CRC-32's polynomial, one bit to a byte: a gzip file has the same checksum whichever it holds."""
    product = 0
    for bit in range(number.bit_length()):
        product ^= (number >> bit & 1) * _CRC_POLYNOMIAL << bit
    return f"{product:056b}"


def manual(base):
    """Endless: each URL, and the least size of its answer."""
    shrinking = 30 if base.endswith("/distinct") else 1
    pages = [(path.relative_to(PAGES), path.stat().st_size // shrinking) for path in sorted(PAGES.rglob("*.html"))]
    random.Random(1).shuffle(pages)
    return ((f"{base}/{path}?n={numeral(n)}", size) for n, (path, size) in enumerate(itertools.cycle(pages)))


def compress_manual(folder):
    """Beforehand, or the origin would take most of a core. nginx puts the numeral into a last, uncompressed block."""
    ending = f"<p>{numeral(0)}".encode()
    last_block = struct.pack("<BHH", 1, len(ending), len(ending) ^ 0xFFFF) + b"<p>@number@"
    for path in PAGES.rglob("*.html"):
        target, page, packer = folder / path.relative_to(PAGES), path.read_bytes(), zlib.compressobj(6, wbits=31)
        target.parent.mkdir(parents=True, exist_ok=True)
        footer = struct.pack("<II", zlib.crc32(page + ending), len(page + ending))
        target.write_bytes(packer.compress(page) + packer.flush(zlib.Z_SYNC_FLUSH) + last_block + footer)
    example = target.read_bytes().replace(b"@number@", numeral(12345).encode())
    assert zlib.decompress(example, 31).endswith(numeral(12345).encode())


class Trial:
    """One proxy's turn: requests one at a time, then a burst."""

    def __init__(self, base, seconds):
        self._base, self._seconds = base, seconds
        self.figures = {}
        self.answered = self.failed = 0

    def run(self, process, options, one_by_one=200, until_stored=lambda: None):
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
        until_stored()
        before = cpu_seconds(process) if process else 0
        burst = ask(round(rate * self._seconds), CONNECTIONS)
        relayed = time.perf_counter()
        until_stored()
        seconds = burst.seconds + time.perf_counter() - relayed
        self.figures |= {"median ms, 1 connection": single.median_ms, "requests/s, relayed": burst.rate}
        self.figures |= {"requests/s, stored": burst.answered / seconds, "burst, s": seconds, "failed": self.failed}
        if process:
            self.figures["CPU ms a request"] = (cpu_seconds(process) - before) * 1000 / burst.answered
            self.figures["peak MB"] = peak_megabytes(process)

    def stored(self, count):
        self.figures["not stored"] = max(0, self.answered - count)


def _direct(trial, _folder, ca):
    trial.run(None, direct(ca))


def _revoir(trial, folder, ca):
    with serving(folder, ca) as served, Archive.open(served.user.archive_path) as archive:
        service = service_status(folder).pid
        assert f"PPid:\t{served.process.pid}\n" in Path(f"/proc/{service}/status").read_text(), "it is not counted"

        def is_all_stored():
            return (archive.database.value("SELECT max(id) FROM exchanges") or 0) >= trial.answered

        trial.run(served.process, served.proxied, until_stored=lambda: wait_for(is_all_stored))
        trial.stored(archive.database.value(_WHOLE_PAGES))
        trial.figures["bodies stored"] = archive.database.value("SELECT count(DISTINCT body_id) FROM exchanges")
    stop_service(folder)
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
    """Medians, but the sums of what went wrong. Gives whether the target is met."""
    figures = {
        name: {way: (sum if name in ("failed", "not stored") else median)(values) for way, values in ways.items()}
        for name, ways in rounds.items()
    }
    rates = figures["requests/s, stored"]
    print(f"{bodies + ' bodies':26}", *(f"{way:>10}" for way in rates))
    for name, ways in figures.items():
        print(f"{name:26}", *(f"{ways[way]:10,.2f}" if way in ways else " " * 10 for way in rates))
    for peer in rates.keys() - {"direct", "Revoir"}:
        print(f"{rates['Revoir'] / rates[peer]:.2f}x {peer}'s rate")
    if figures["failed"]["Revoir"] or figures["not stored"]["Revoir"]:
        sys.exit("Revoir failed or lost requests.")
    if bodies != "distinct" or "mitmproxy" not in rates:
        return True
    is_met = rates["Revoir"] >= TARGET * rates["mitmproxy"]
    print(f"Target of {TARGET}x mitmproxy's rate {'met' if is_met else 'missed'}")
    return is_met


def main(seconds=10, rounds=3, bodies="distinct", *chosen):
    ways = ("direct", "Revoir", *(chosen or ("mitmproxy", "pywb")))
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name, origin(Path(name)) as site:
        compress_manual(Path(name, "distinct"))
        for _, way in itertools.product(range(int(rounds)), ways):
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(f"{site}/{bodies}", 1 if way == "direct" else float(seconds))
                WAYS[way](trial, Path(folder), Path(name) / "ca.pem")
            for figure, value in trial.figures.items():
                results[figure][way].append(value)
    return int(not report(results, bodies))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
