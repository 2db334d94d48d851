"""Real Chromium for tests: kept off the internet, and driven from ordinary synchronous code."""

import asyncio
import contextlib
import os
import shlex
import tempfile
import threading
from pathlib import Path
from unittest import mock

from revoir.browser.launch import launch
from revoir.system.browsers import find_browser
from tests.support.command import wait_for as wait_for

REAL_BROWSER = find_browser()
TEST_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--password-store=basic",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP *.localhost 127.0.0.1, MAP localhost 127.0.0.1,"
    " MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
TRUST_TEST_CERTIFICATES = ("--ignore-certificate-errors",)


def browser_script(folder, *flags, trust=TRUST_TEST_CERTIFICATES):
    """Writes a wrapper script for REVOIR_BROWSER and returns its path."""
    script = Path(folder, "test-browser")
    line = shlex.join([str(REAL_BROWSER), *TEST_FLAGS, *trust, *flags])
    # A cap on memory is meant for Revoir, and the browser would inherit it.
    script.write_text(f'#!/bin/sh\nulimit -Sd "$(ulimit -Hd)"\nexec {line} "$@"\n')
    script.chmod(0o700)
    return script


class DrivenBrowser:
    """A context manager around a browser whose event loop runs on another thread."""

    def __init__(self, *flags, headless=True, profile=None):
        self._flags, self._headless, self._profile = flags, headless, profile
        self._stack = contextlib.AsyncExitStack()
        self.loop = asyncio.new_event_loop()

    def __enter__(self):
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self.run(self._start())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.run(self._stack.aclose())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    async def _start(self):
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        with mock.patch.dict(os.environ, REVOIR_BROWSER=str(browser_script(folder))):
            starting = launch(self._profile or Path(folder, "profile"), headless=self._headless, flags=self._flags)
            self.browser = await self._stack.enter_async_context(starting)

    def run(self, coroutine, seconds=90):
        """Runs a coroutine on the browser's loop and returns its result."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(seconds)

    def call(self, method, session=None, **params):
        async def calling():
            return await (session or self.browser.root).call(method, **params)

        return self.run(calling())

    def attach(self, target_id):
        """A further session on a target."""
        attached = self.call("Target.attachToTarget", targetId=target_id, flatten=True)
        return self.browser.root.child(attached["sessionId"])

    def evaluate(self, session, expression):
        """The expression's awaited value, as if the user had just clicked."""
        answer = self.call(
            "Runtime.evaluate", session, expression=expression, awaitPromise=True, returnByValue=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")
