"""The system's Chromium under Playwright, as a reader of the manager."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=REAL_BROWSER, args=TEST_FLAGS) as browser,
    ):
        yield browser
