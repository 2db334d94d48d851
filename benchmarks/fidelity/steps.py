"""Do a site's steps in any tab that shows it, with real mouse and key events."""

from collections.abc import Sequence

from benchmarks.fidelity.catalogue import Step
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.firefox_tab import FirefoxTab

# A person takes a moment over each step, and pages animate meanwhile.
PAUSE_MS = 400

Tab = ChromiumTab | FirefoxTab


def perform(tab: Tab, steps: Sequence[Step]) -> None:
    for step in steps:
        _perform(tab, step)
        tab.pause(PAUSE_MS)
    tab.put_mouse_away()


def _perform(tab: Tab, step: Step) -> None:
    match step:
        case ["click", selector]:
            tab.click(selector)
        case ["type", selector, text]:
            tab.focus(selector)
            tab.type(text)
        case ["keys", text]:
            tab.type(text)
        case ["press", *keys]:
            for key in keys:
                tab.press(key, PAUSE_MS)
        case ["scroll", distance]:
            tab.scroll(distance)
        case ["expect", selector]:
            tab.expect(selector)
        case _:
            raise ValueError(f"Unknown step: {step}")
