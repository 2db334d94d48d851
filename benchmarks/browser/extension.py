"""What the extension costs the user's own browser: `python -m benchmarks.browser.extension [load|memory] [BROWSER...]`.

`load` has a browser with the extension and one without take turns at the page of `page_load`. `memory` sends one tab
through the pages of `page_views`, and takes the unique set size of the extension's process and of the host.
"""

import multiprocessing
import queue
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.browser import page_load, page_views
from benchmarks.processes import end_service
from tests.support.browsers.everyday import EVERYDAY
from tests.support.command import wait_for
from tests.support.servers.site import Site

PAIRS = 15
VIEWS = 1000
TARGETS = {"chromium": 1.05, "firefox": 1.15}
BODIES = {"chromium": page_load.RESOURCES * 2 // 3, "firefox": page_load.RESOURCES + 1}  # Chromium gives no script.


def load_milliseconds(browser, url):
    browser.evaluate(f"void setTimeout(() => (location = '{url}'), 100)")
    time.sleep(3)  # Asking earlier would disturb the load; and the next must not share the cores with this one.
    return wait_for(lambda: browser.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd"))


def loads(name, folder, origin):
    (folder / "plain").mkdir()
    with EVERYDAY[name](folder / "plain", extension=False) as plain, EVERYDAY[name](folder) as recorded:
        for browser in (plain, recorded):
            browser.go(origin)
        time.sleep(10)  # A new profile keeps a browser busy at first.
        for pair in range(PAIRS + 1):
            url = f"{origin}/?{pair}"
            times = load_milliseconds(plain, url), load_milliseconds(recorded, url)
            kept = sum(bool(one.body) for one in recorded.exchanges(recorded.stored(url)).values())
            assert kept >= BODIES[name], f"only {kept} bodies were recorded"
            if pair:  # The first pair warms both browsers up.
                yield times


def load_is_within_target(name, folder):
    origins = multiprocessing.Queue()
    multiprocessing.Process(target=page_load.serve, args=(origins,), daemon=True).start()
    print(f"{name}:")
    return page_load.is_within(TARGETS[name], list(loads(name, folder, origins.get())))


def extension_process(browser):
    processes = psutil.Process(browser.pid).children(recursive=True)
    return next(
        one for one in processes if "--extension-process" in " ".join(one.cmdline()) or one.name() == "WebExtensions"
    )


def memory_is_flat(name, folder):
    arrivals, samples = queue.Queue(), []
    with Site() as site, EVERYDAY[name](folder) as browser:
        page_views.serve(site, VIEWS, arrivals)
        processes = (extension_process(browser), browser.host())
        browser.go(site.url("/page?1"))
        while len(samples) < page_views.SAMPLES:
            if arrivals.get(timeout=60) - 1 == (len(samples) + 1) * VIEWS // page_views.SAMPLES:
                samples.append([process.memory_full_info().uss / 1e6 for process in processes])
        browser.stored(site.url(f"/page?{VIEWS + 1}"))
        visits = browser.archive.database.value("SELECT count(*) FROM visits WHERE outcome = 'good'")
    print(f"{name}: {visits} of {VIEWS + 1} views were stored as good visits. MB after each tenth:")
    growths = []
    for label, sizes in zip(("extension", "host"), zip(*samples, strict=True), strict=True):
        growths.append(statistics.median(sizes[-3:]) / statistics.median(sizes[1:4]))  # Garbage makes single ones jump.
        print(f"  {label:10}", *(f"{size:5.0f}" for size in sizes), f" {growths[-1]:.2f} times")
    return visits >= VIEWS and max(growths) <= page_views.MOST_GROWTH


def main(*chosen):
    parts = {"load": load_is_within_target, "memory": memory_is_flat}
    passed = []
    for part in [one for one in parts if one in chosen] or parts:
        for name in [one for one in EVERYDAY if one in chosen] or EVERYDAY:
            with tempfile.TemporaryDirectory() as folder:
                passed.append(parts[part](name, Path(folder)))
                end_service(Path(folder, "home"))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
