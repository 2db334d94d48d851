"""Do a site's steps in any tab that shows it, with real mouse and key events."""

from collections.abc import Sequence

from playwright.sync_api import Page

from benchmarks.fidelity.catalogue import Step

# A person takes a moment over each step, and pages animate meanwhile.
PAUSE_MS = 400


def perform(page: Page, steps: Sequence[Step]) -> None:
    for step in steps:
        _perform(page, step)
        page.wait_for_timeout(PAUSE_MS)
    page.mouse.move(0, 0)


def _perform(page: Page, step: Step) -> None:
    match step:
        case ["click", selector]:
            page.locator(selector).first.click()
        case ["type", selector, text]:
            page.locator(selector).first.press_sequentially(text)
        case ["keys", text]:
            page.keyboard.type(text)
        case ["press", *keys]:
            for key in keys:
                page.keyboard.press(key, delay=PAUSE_MS)
        case ["scroll", distance]:
            page.mouse.wheel(0, distance)
        case ["expect", selector]:
            page.locator(selector).first.wait_for()
        case _:
            raise ValueError(f"Unknown step: {step}")
