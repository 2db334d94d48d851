"""Do a site's steps in any tab that shows it, with real mouse and key events."""

from collections.abc import Sequence
from urllib.parse import urljoin

from playwright.sync_api import Error as PlaywrightError

from benchmarks.applications import PASSWORD
from benchmarks.fidelity.catalogue import Site, Step
from benchmarks.fidelity.servers import JUPYTER_TOKEN
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.firefox_tab import FirefoxTab

# A person takes a moment over each step, and pages animate meanwhile.
PAUSE_MS = 400

Tab = ChromiumTab | FirefoxTab


def enter(tab: Tab, site: Site, first_url: str) -> None:
    """Opens the site's first page, through its login if it has one."""
    (_, path), *signing_in = site.sign_in or [["go", first_url]]
    tab.go(urljoin(first_url, path))
    perform(tab, signing_in)


def perform(tab: Tab, steps: Sequence[Step]) -> None:
    for step in steps:
        _perform(tab, step)
        tab.pause(PAUSE_MS)
    tab.put_mouse_away()


def first_failure(tab: ChromiumTab, steps: Sequence[Step]) -> Step | None:
    """Does the steps, until one cannot find what it needs."""
    for step in steps:
        try:
            _perform(tab, step)
        except PlaywrightError:
            return step
        tab.pause(PAUSE_MS)
    tab.put_mouse_away()
    return None


def _perform(tab: Tab, step: Step) -> None:
    match step:
        case ["click", selector]:
            tab.click(selector)
        case ["type", selector, text]:
            tab.focus(selector)
            tab.type(text.format(password=PASSWORD, token=JUPYTER_TOKEN))
        case ["keys", text]:
            tab.type(text)
        case ["press", *keys]:
            for key in keys:
                tab.press(key, PAUSE_MS)
        case ["scroll", distance]:
            tab.scroll(distance)
        case ["read", seconds]:
            tab.pause(seconds * 1000)
        case ["expect" | "loaded", selector]:
            tab.expect(selector)
        case _:
            raise ValueError(f"Unknown step: {step}")
