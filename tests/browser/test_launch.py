import asyncio
import os
import threading

import pytest

from revoir.browser.cdp import CdpError
from revoir.browser.launch import launch
from revoir.model.errors import BrowserError
from tests.support.browsers.browser import DrivenBrowser
from tests.support.command import wait_for
from tests.support.servers.site import Site


@pytest.fixture(scope="module")
def driven():
    with DrivenBrowser("about:blank") as browser:
        yield browser


def test_a_browser_that_does_not_start_is_quoted(tmp_path, monkeypatch):
    script = tmp_path / "broken"
    script.write_text("#!/bin/sh\necho 'libnss3.so is missing' >&2\nexit 127\n")
    script.chmod(0o700)
    monkeypatch.setenv("REVOIR_BROWSER", str(script))

    async def start():
        async with launch(tmp_path / "profile", headless=True):
            pass

    with pytest.raises(BrowserError, match=r"exit status 127\)\nlibnss3.so is missing"):
        asyncio.run(start())


def test_ctrl_c_misses_the_browser_and_pages_see_no_automation(driven):
    assert os.getpgid(driven.browser.process.pid) != os.getpgid(0)
    target = driven.call("Target.createTarget", url="about:blank")["targetId"]
    assert driven.evaluate(driven.attach(target), "navigator.webdriver") is False


def test_long_and_ill_formed_text_crosses_the_pipe(driven):
    session = driven.attach(driven.call("Target.createTarget", url="about:blank")["targetId"])
    assert driven.evaluate(session, r"'é\0'.repeat(1e6) + '\ud800'") == "é\0" * 1_000_000 + "\ud800"


def test_a_call_ends_when_its_tab_closes(driven):
    target = driven.call("Target.createTarget", url="about:blank")["targetId"]
    session = driven.attach(target)

    async def wait_for_ever():
        answer = session.call("Runtime.evaluate", expression="new Promise(() => {})", awaitPromise=True)
        driven.browser.root.send("Target.closeTarget", targetId=target)
        await answer

    with pytest.raises(CdpError):
        driven.run(wait_for_ever())


def test_a_handler_that_hangs_and_raises_stalls_no_page_and_quotes_none(driven):
    reports, released = [], threading.Event()
    driven.browser.connection.report = reports.append

    def faulty(event):
        released.wait()
        raise ValueError(event["targetInfo"]["url"])

    with Site() as site:
        site["/secret"] = "<script>new Worker('/worker.js')</script>"
        site["/worker.js"] = "fetch('/ran')"
        session = driven.attach(driven.call("Target.createTarget", url="about:blank")["targetId"])
        session.on("Target.attachedToTarget", faulty)
        driven.call("Target.setAutoAttach", session, autoAttach=True, waitForDebuggerOnStart=True, flatten=True)
        session.send("Page.navigate", url=site.url("/secret"))
        try:
            wait_for(lambda: site.hits("/ran"))
        finally:
            released.set()
        [report] = wait_for(lambda: reports)
    assert "ValueError" in report
    assert site.origin not in report
    assert driven.evaluate(session, "location.pathname") == "/secret"


def test_features_that_a_caller_turns_off_are_added_to_our_own():
    with DrivenBrowser("--disable-features=Translate") as driven:
        last = driven.call("SystemInfo.getInfo")["commandLine"].rpartition("--disable-features=")[2]
    assert {"DestroyProfileOnBrowserClose", "Translate"} <= set(last.split()[0].split(","))
