"""How much recording slows a page down: `python -m benchmarks.browser.page_load [PAIRS]`.

Two browsers stand side by side, one recorded into a real archive and one not. They take turns to load a page of 100
uncached resources from a server in another process that waits 20 ms before each answer. The time is the page's own,
from the start of its navigation to the end of its load event.
"""

import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from revoir.home.user import User
from revoir.model.values import Role
from tests.support.browsers.browser import DrivenBrowser
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

RESOURCES = 100
DELAY_SECONDS = 0.02
RESOURCE_BYTES = 20_000
TARGET = 1.3
KINDS = (
    ("js", "text/javascript", "<script defer src={}></script>", "/* {} */"),
    ("css", "text/css", "<link rel=stylesheet href={}>", "/* {} */"),
    ("svg", "image/svg+xml", "<img src={} width=20>", "<svg xmlns='http://www.w3.org/2000/svg'><!-- {} --></svg>"),
)


def serve(origins):
    noise = random.Random(1)

    def delayed(template, content_type):
        def answer(_):
            time.sleep(DELAY_SECONDS)
            body = template.format(noise.randbytes(RESOURCE_BYTES // 2).hex())  # New each time, so it must be stored.
            return Answer(body, content_type, headers={"Cache-Control": "no-store"})

        return answer

    site, tags = Site(), []
    for number in range(RESOURCES):
        suffix, content_type, tag, template = KINDS[number % len(KINDS)]
        site[f"/{number}.{suffix}"] = delayed(template, content_type)
        tags.append(tag.format(f"/{number}.{suffix}"))
    site["/"] = delayed("<!doctype html><title>Load</title>" + "".join(tags), "text/html")
    origins.put(site.origin)
    multiprocessing.parent_process().join()


def load_milliseconds(browser, session, url):
    browser.call("Page.navigate", session, url=url)
    time.sleep(2.5)  # Asking earlier would disturb the load; and the next must not share the cores with this one.
    timing = "performance.getEntriesByType('navigation')[0].loadEventEnd"
    return wait_for(lambda: browser.evaluate(session, timing))


def measure(pairs, origin, home):
    with DrivenBrowser("about:blank") as plain, RecordedBrowser(User(home)) as recorded:
        plain_tab = plain.attach(plain.call("Target.createTarget", url="about:blank")["targetId"])
        tab = recorded.open("about:blank")
        for pair in range(pairs + 1):
            url = f"{origin}/?{pair}"
            without = load_milliseconds(plain, plain_tab, url)
            with_recording = load_milliseconds(recorded, tab.session, url)
            recorded.quiet(tab)
            kept = [one for one in recorded.components(url) if one.role is not Role.EXTRA and one.exchange.body]
            assert len(kept) == RESOURCES + 1, f"only {len(kept)} bodies were recorded"
            if pair:  # The first pair warms both browsers up.
                yield without, with_recording


def is_within(target, times):
    """Prints the figures of these pairs of times, unrecorded and recorded."""
    ratios = sorted(recorded / plain for plain, recorded in times)
    plain, recorded = (statistics.median(column) for column in zip(*times, strict=True))
    ratio = statistics.median(ratios)
    print(f"unrecorded {plain:.0f} ms, recorded {recorded:.0f} ms (medians of {len(times)} pairs)")
    print(f"median ratio {ratio:.3f}, from {ratios[0]:.2f} to {ratios[-1]:.2f}; target at most {target}")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return ratio <= target


def main():
    pairs = int(sys.argv[1]) if len(sys.argv) > 1 else 15
    origins = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(origins,), daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        times = list(measure(pairs, origins.get(), Path(home)))
    return int(not is_within(TARGET, times))


if __name__ == "__main__":
    sys.exit(main())
