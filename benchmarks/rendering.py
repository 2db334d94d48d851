"""What a rendering costs, beside the browser's own `outerHTML` of the same page.

python -m benchmarks.rendering
"""

import statistics

from tests.support.browser import DrivenBrowser
from tests.support.rendered import RenderedTab
from tests.support.site import Site

ROUNDS = 7
ROW = '<div class="row"><a href="/item">An item</a> <span>with <b>some</b> text</span><p>and a line below it</p></div>'
RULES = "".join(f".rule-{number} {{ margin: {number}px; color: teal }}" for number in range(3000))
PAGES = {
    "1,000 elements": ROW * 200,
    "20,000 elements": ROW * 4000,
    "1,000 elements, 3,000 rules": f"<style>{RULES}</style>" + ROW * 200,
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


def measure(tab):
    tab.evaluate("document.body.append('.')")
    baseline = busy_milliseconds(tab, lambda: tab.evaluate("document.documentElement.outerHTML"))
    return baseline, busy_milliseconds(tab, tab.take)


def main():
    print("| Page | `outerHTML` | A rendering |\n|---|---|---|")
    with DrivenBrowser() as browser, Site("page.test") as site:
        tab = RenderedTab(browser)
        tab.call("Performance.enable", timeDomain="threadTicks")
        for name, html in PAGES.items():
            site["/"] = f"<!DOCTYPE html>{html}"
            tab.go(site.url())
            columns = zip(*(measure(tab) for _ in range(ROUNDS)), strict=True)
            print(f"| {name} |", " | ".join(f"{statistics.median(column):.0f} ms" for column in columns), "|")


if __name__ == "__main__":
    main()
