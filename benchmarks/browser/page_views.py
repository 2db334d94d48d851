"""Memory of `revoir browse` and its browser over many page views: `python -m benchmarks.browser.page_views [VIEWS]`.

One headless tab goes through small pages, each new and with an image of its own, as soon as each has loaded. Memory is
the proportional set size, from Linux's /proc. The baselines are the same run after a fifth of the views, and a
browser that makes the same views unrecorded.
"""

import os
import queue
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from benchmarks.load import running
from benchmarks.processes import end_service
from tests.support.browsers.browser import DrivenBrowser, browser_script
from tests.support.command import Revoir
from tests.support.servers.site import Answer, Site

SAMPLES = 10
MOST_GROWTH = 1.2
MOST_NETWORK_KB = 25  # Until its buffer is full, it keeps each view's 5 kB of bodies, and the cache's index grows.
COLUMNS = ("Revoir", "network process", "rest of browser", "unrecorded: network", "unrecorded: rest")
PAGE = """<!doctype html><title>Page {number}</title><link rel=stylesheet href=/style.css>
<body onload="setTimeout(() => document.links[0]?.click(), 50)"><img src="/image?{number}"><p>{text}</p>{link}"""


def serve(site, views, arrivals):
    def page(request):
        number = int(request.path.partition("?")[2])
        arrivals.put(number)
        link = f'<a href="/page?{number + 1}">Next</a>' if number <= views else ""
        return Answer(PAGE.format(number=number, text=random.Random(number).randbytes(2000).hex(" ", 3), link=link))

    site["/page"] = page
    site["/style.css"] = "p { max-width: 40em }"
    site["/image"] = lambda request: Answer(
        f"<svg xmlns='http://www.w3.org/2000/svg'><text y='20'>{request.path}</text></svg>", "image/svg+xml"
    )


def family(root):
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):  # It has ended meanwhile.
            children[int(stat.read_text().rpartition(")")[2].split()[1])].append(int(stat.parent.name))
    members = [root]
    for pid in members:
        members += children[pid]
    return members


def megabytes(root):
    """Of Revoir's own processes, of the browser's network process, which holds bodies for us, and of its others."""
    totals = [0, 0, 0]
    for pid in family(root):
        with suppress(FileNotFoundError, ProcessLookupError):
            is_ours = Path(f"/proc/{pid}/exe").resolve() == Path(sys.executable).resolve()
            part = 0 if is_ours else 1 if "NetworkService" in Path(f"/proc/{pid}/cmdline").read_text() else 2
            totals[part] += int(re.search(r"Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
    return [total / 1000 for total in totals]


def samples(root, views, arrivals):
    """`megabytes` after each tenth of the views."""
    taken = []
    while len(taken) < SAMPLES:
        if arrivals.get(timeout=60) - 1 == (len(taken) + 1) * views // SAMPLES:
            taken.append(megabytes(root))
    return taken


def main(views=1000):
    arrivals = queue.Queue()
    with tempfile.TemporaryDirectory() as folder, Site() as site:
        serve(site, views, arrivals)
        revoir = Revoir(Path(folder, "home"), REVOIR_BROWSER=str(browser_script(folder, "--headless")))
        revoir("config", "introduced", "true")
        end_service(Path(folder, "home"))  # The next is a child of `browse`, and so is counted.
        with running(revoir.start("browse", site.url("/page?1"), stdout=subprocess.DEVNULL)) as process:
            recorded = samples(process.pid, views, arrivals)
        visits = revoir.json("stats")["visits"]
        revoir("verify")
        with DrivenBrowser() as browser:
            browser.call("Target.createTarget", url=site.url("/page?1"))
            unrecorded = samples(os.getpid(), views, arrivals)
    print(f"{'views':>6}", *(f"{name + ', MB':>24}" for name in COLUMNS))
    for number, (ours, plain) in enumerate(zip(recorded, unrecorded, strict=True), 1):
        print(f"{number * views // SAMPLES:6}", *(f"{size:24.0f}" for size in (*ours, *plain[1:])))
    growth = recorded[-1][0] / recorded[1][0]
    network_kb = (recorded[-1][1] - recorded[1][1]) * 1000 / (views - 2 * views // SAMPLES)
    print(f"{visits} visits stored; Revoir ends at {growth:.2f} times its memory after a fifth of the views")
    print(f"The network process grew by {network_kb:.0f} kB a view since then")
    return int(visits < views or growth > MOST_GROWTH or network_kb > MOST_NETWORK_KB)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
