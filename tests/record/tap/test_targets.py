"""What must leave no trace, and what must leave nothing behind in memory."""

import asyncio
import gc
import weakref

from revoir.record.tap import Tap
from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

ASK = "fetch('{}', {{mode: 'no-cors'}}).then(answer => answer.text())"


def test_private_windows_pauses_excluded_sites_and_own_pages_leave_no_trace(user, site, capfd):
    user.change_settings(excluded=["bank.localhost"])
    with Site("bank.localhost") as bank, Site("cdn.test") as cdn, RecordedBrowser(user) as browser:
        bank["/unseen"] = f"""<title>unseen</title><img src={cdn.url("/unseen-image")}>
            <iframe src={cdn.url("/unseen-frame")}></iframe><script>
            new Worker("/worker.js"); new SharedWorker("/shared.js"); navigator.serviceWorker.register("/service.js");
            onpagehide = () => navigator.sendBeacon("{cdn.url("/unseen-beacon")}")</script>"""
        cdn["/unseen-frame"] = "<img src=/unseen-inner>"
        for worker in ("worker", "shared", "service"):
            bank[f"/{worker}.js"] = ASK.format(cdn.url(f"/unseen-{worker}"))
        site["/plain"] = "<title>Plain page</title>"
        site["/framing"] = f"<script>document.write(`<iframe src={bank.url('/uns')}${{'een'}}></iframe>`)</script>"
        site["/unseen"] = "<title>unseen</title><img src=/unseen-image>"
        site["/unseen-own"] = Answer("<title>unseen</title><img src=/unseen-image>", headers={"X-Revoir": "1"})

        tab = browser.open(bank.url("/unseen"))
        wait_for(lambda: all(cdn.hits(f"/unseen-{name}") for name in ("worker", "shared", "service", "inner")))
        browser.go(tab, site.url("/plain"))
        wait_for(lambda: cdn.hits("/unseen-beacon"))
        browser.go(tab, site.url("/unseen-own"))

        private = browser.call("Target.createBrowserContext")["browserContextId"]
        browser.call("Target.createTarget", url=site.url("/unseen?private"), browserContextId=private)
        wait_for(lambda: site.hits("/unseen-image") == 2)

        user.change_settings(paused=True)
        browser.go(tab, site.url("/unseen?paused"))
        user.change_settings(paused=False)
        browser.evaluate(tab.session, "history.pushState(0, '', '/unseen-route');" + ASK.format("/unseen-later"))

        browser.go(tab, site.url("/framing"))
        wait_for(lambda: cdn.hits("/unseen-worker") == cdn.hits("/unseen-inner") == 2)
        assert {page.url for page in browser.archive.pages.list()} == {site.url("/plain"), site.url("/framing")}
    stored = everything_stored(user)
    assert b"Plain page" in stored
    assert b"unseen" not in stored
    assert "unseen" not in "".join(capfd.readouterr())


def test_a_tab_that_loaded_before_recording_began_is_recovered(user, site, monkeypatch):
    site["/"] = Answer(
        "<title>Café</title><link rel=stylesheet href=/a.css>".encode("latin-1"), "text/html;charset=latin1", 410
    )
    site["/a.css"] = Answer("p { content: 'é' }", "text/css;charset=utf-8", headers={"Cache-Control": "no-store"})

    async def after_the_page_has_loaded(tap):
        await asyncio.to_thread(wait_for, lambda: site.hits("/favicon.ico"))
        await start(tap)

    start = Tap.start
    monkeypatch.setattr(Tap, "start", after_the_page_has_loaded)
    with RecordedBrowser(user, site.url()) as browser:
        browser.quiet(browser.tab_at(site.url()))
        assert browser.page(site.url()).title == "Café"
        assert browser.source(site.url()).status == 410
        assert browser.body(browser.source(site.url())) == site.routes["/"].body
        assert browser.body(browser.exchange(site.url(), site.url("/a.css"))) == "p { content: 'é' }".encode()
    assert site.hits("/") == site.hits("/a.css") == 1


def test_a_closed_tab_is_forgotten(browser, site):
    site["/"] = "<iframe src=http://frame.test:1/></iframe><script>new Worker('/w.js'); fetch('/w.js')</script>"
    site["/w.js"] = ""
    browser.open("about:blank")
    sessions = len(browser.browser.connection.sessions)
    tab = browser.open(site.url())
    visit = weakref.ref(tab.document.visit)
    browser.close(tab)
    del tab
    wait_for(lambda: gc.collect() >= 0 and visit() is None, 30)
    assert len(browser.browser.connection.sessions) == sessions
