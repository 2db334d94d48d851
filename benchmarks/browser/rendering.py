"""What keeping a page's states costs the page and the disk.

python -m benchmarks.browser.rendering [SECONDS OF TICKING]
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import Meter
from revoir.archive.bodies.compact import compact
from revoir.home.user import User
from revoir.search.indexer import catch_up
from tests.support.browsers.browser import DrivenBrowser, wait_for
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.rendered import RenderedTab
from tests.support.servers.site import Site

ROUNDS = 7
ROW = '<div class="row"><a href="/item">Item {0}</a> <span>with <b>some</b> text</span><p>and line {1} below</p></div>'
RULES = "".join(f".rule-{number} {{ margin: {number}px; color: teal }}" for number in range(3000))
CLOCK = "<p id=clock style='position: fixed; top: 0; contain: strict; width: 20em; height: 2em'></p>"


def rows(count):
    return "".join(ROW.format(number, number * 7919 % 100003) for number in range(count))


PAGES = {
    "1,000 elements": rows(200),
    "1,000 elements, 3,000 rules": f"<style>{RULES}</style>" + rows(200),
    "20,000 elements": rows(4000),
    "200,000 elements": rows(40000),
}


def busy_milliseconds(tab, work):
    """Processor time on the page's main thread, which other load on the machine does not inflate."""

    def so_far():
        return next(
            one["value"] for one in tab.call("Performance.getMetrics")["metrics"] if one["name"] == "ThreadTime"
        )

    before = so_far()
    work()
    return (so_far() - before) * 1000


def keep_change(tab, text):
    """A key is pressed, the page changes, and the recorder is given its state unasked."""
    tab.call("Input.dispatchKeyEvent", type="keyDown", key="F2")
    tab.evaluate(f"clock.textContent = '{text}'")
    wait_for(lambda: text in tab.renderings()[-1].html, 120)


def page_costs(site):
    print("| Page | `outerHTML` | The first state | Each later state |\n|---|---|---|---|")
    with DrivenBrowser() as browser:
        tab = RenderedTab(browser)
        tab.call("Performance.enable", timeDomain="threadTicks")
        for name, html in PAGES.items():
            site["/"] = f"<!DOCTYPE html>{CLOCK}<main hidden>{html}</main>"
            tab.go(site.url())
            tab.evaluate("new Promise(requestAnimationFrame)")
            first = busy_milliseconds(tab, tab.take)
            baseline = busy_milliseconds(tab, lambda: tab.evaluate("document.documentElement.outerHTML"))
            later = [busy_milliseconds(tab, lambda n=n: keep_change(tab, f"Change {n}")) for n in range(ROUNDS)]
            print(f"| {name} | {baseline:.0f} ms | {first:.0f} ms | {statistics.median(later):.0f} ms |")


def used_bytes(archive):
    catch_up(archive)
    compact(archive)
    archive.database.run("INSERT INTO text_index (text_index) VALUES ('optimize')")
    pages, free, size = (
        archive.database.value(f"PRAGMA {one}") for one in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def ticking_cost(site, seconds):
    site["/"] = html = f"<!DOCTYPE html>{CLOCK}{rows(2000)}"
    with tempfile.TemporaryDirectory() as home, RecordedBrowser(User(Path(home))) as browser:
        tab = browser.open(site.url())
        before, meter = used_bytes(browser.archive), Meter(home, os.getpid())
        browser.evaluate(tab.session, "setInterval(() => (clock.textContent = new Date().toISOString()), 1000)")
        time.sleep(seconds)
        share = meter().seconds / seconds
        browser.run(tab.finish())
        states = len(browser.archive.visits.renderings(browser.visits(site.url())[0].id))
        grown = used_bytes(browser.archive) - before
    print(
        f"\nA page of {len(html) // 1000} KB that ticks for {seconds} s: {states} states, {grown // 1000} KB of disk,"
    )
    print(f"and {share:.0%} of a core in the recorder and the service.")


def main():
    with Site("page.test") as site:
        page_costs(site)
        ticking_cost(site, int(sys.argv[1]) if sys.argv[1:] else 120)


if __name__ == "__main__":
    main()
