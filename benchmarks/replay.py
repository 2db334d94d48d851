"""Replay beside pywb, raw and rewritten: `python -m benchmarks.replay [PAGES [ROUNDS]]`.

Revoir records pages of the Python manual through its proxy and compacts them, and pywb is given their export as a WARC.
Each turn asks each server for every page. Revoir has a visit for each turn, so the viewer has kept none of them.
"""

import itertools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.interchange import pywb
from benchmarks.load import cpu_seconds, fetch, origin, peak_megabytes, serving
from benchmarks.proxy import BROWSER, manual
from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import SearchIndex
from revoir.model.moments import END, Moment, now
from revoir.replay.resolver import Resolver
from revoir.web import addresses
from tests.support.command import Revoir, wait_for

CONNECTIONS = (4, 32)  # pywb gives a connection some 25 raw pages a second, so it takes many to keep it busy.
SERVERS = ("Revoir", "pywb")
WAYS = ("raw", "rewritten")
RAW_PASSES = 4  # One takes Revoir a fifth of a second, of which curl's start is a twentieth.
TARGET = 10


def record(served, pages):
    """Gives each page's new visit."""
    since = Moment(END, now())
    assert not fetch([*served.proxied, *BROWSER], list(pages.items()), CONNECTIONS[0]).failed
    with Archive.open(served.user.archive_path) as archive:
        visits = [wait_for(lambda url=url: Resolver(archive).page(url, since)) for url in pages]
        wait_for(lambda: not SearchIndex(archive.database).last_job_id(), 600)
    return [visit.id for visit in visits]


def contests(pages, visits, manager, peer):
    """What to ask each server for. A rewritten page has lost its scripts and comments, so it may be smaller."""
    return {
        ("raw", "Revoir"): [(f"{manager}/web/2100id_/{url}", size) for url, size in pages.items()] * RAW_PASSES,
        ("raw", "pywb"): [(f"{peer}/c/2100id_/{url}", size) for url, size in pages.items()] * RAW_PASSES,
        ("rewritten", "Revoir"): [
            (manager + addresses.document(str(visit), addresses.SOURCE), size // 2)
            for visit, size in zip(visits, pages.values(), strict=True)
        ],
        ("rewritten", "pywb"): [(f"{peer}/c/2100mp_/{url}", size // 2) for url, size in pages.items()],
    }


def main(count=530, rounds=5):
    rates, cpu_ms = defaultdict(list), defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as name,
        origin(folder := Path(name)) as site,
        serving(folder / "home", folder / "ca.pem") as served,
    ):
        # The URLs are those that the pages link to.
        pages = {url.partition("?")[0]: size for url, size in itertools.islice(manual(f"{site}/same"), count)}
        turns = [(record(served, pages), CONNECTIONS[0])]
        Revoir(served.user.home)("export", folder / "all.warc.gz", "--with-signed-in")
        turns += [(record(served, pages), connections) for connections in (CONNECTIONS * rounds)[1:]]
        Revoir(served.user.home)("compact")
        with pywb(folder, folder / "all.warc.gz") as (peer, port):
            options = {"Revoir": ["--oauth2-bearer", served.user.token()], "pywb": []}
            processes = {"Revoir": served.process, "pywb": peer}
            for way, (visits, connections) in itertools.product(WAYS, turns):
                asked = contests(pages, visits, served.manager, f"http://127.0.0.1:{port}")
                for server in SERVERS:
                    wanted = asked[way, server]
                    before = cpu_seconds(processes[server])
                    run = fetch(["--noproxy", "*", *options[server]], wanted, connections)
                    assert not run.failed, f"{server} failed {run.failed} {way} pages"
                    rates[way, connections, server].append(run.rate)
                    used = cpu_seconds(processes[server]) - before
                    cpu_ms[way, connections, server].append(used * 1000 / len(wanted))
        print(f"Revoir's peak memory, with child processes: {peak_megabytes(served.process):.0f} MB")
    met = [report(rates, cpu_ms, *contest) for contest in itertools.product(WAYS, CONNECTIONS)]
    return int(not all(met))


def report(rates, cpu_ms, way, connections):
    """Whether the target is met."""
    rate, cpu = ({name: median(values[way, connections, name]) for name in SERVERS} for values in (rates, cpu_ms))
    said = ", ".join(f"{name} {rate[name]:,.0f} pages/s ({cpu[name]:.2f} ms of CPU each)" for name in SERVERS)
    is_met = (ratio := rate["Revoir"] / rate["pywb"]) >= TARGET
    print(
        f"{way}, {connections} connections: {said}; {ratio:.2f}x, target of {TARGET}x {'met' if is_met else 'missed'}"
    )
    return is_met


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
