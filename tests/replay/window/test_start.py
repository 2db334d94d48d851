"""An app keeps its modules in storage, as MediaWiki does. It is recorded in one environment and replayed in another."""

from types import SimpleNamespace

import pytest

from revoir.home.user import User
from revoir.model.values import Kind, Request, Via
from revoir.replay.window.judging import has_lost_its_text
from revoir.replay.window.place import ArchivePlace
from tests.support.archives import everything_stored, exchange, record_page
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

TOKEN = "q7ZxK2mVw9RtLp4cYbN8sHd3"
PAGE = """<script>
    began = [localStorage.modules ?? null, sessionStorage.wizard ?? null];
    around = [matchMedia("(prefers-color-scheme: dark)").matches, navigator.language, new Date(0).getHours(),
        (1.5).toLocaleString()];
    isUntouched = [Storage.prototype.getItem, Storage.prototype.setItem].every((call) => /native/.test(call));
    localStorage.modules = "<\\/script> editor";
    localStorage.initialReferrer ??= "first came from " + document.referrer.split("/")[2]?.split(":")[0];
</script><p>An article"""
SHELL, FORM = "https://shell.test/", "https://form.test/"
AROUND = [True, "de-DE", 9, "1,5"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    with Site("wiki.localhost") as site, RecordedBrowser(user) as live:
        first, second = site.url("/first"), site.url("/second")
        site["/first"] = site["/second"] = Answer(PAGE, headers={"Content-Security-Policy": "connect-src 'none'"})
        tab = live.open("about:blank")
        live.call(
            "Emulation.setEmulatedMedia", tab.session, features=[{"name": "prefers-color-scheme", "value": "dark"}]
        )
        live.call("Emulation.setUserAgentOverride", tab.session, userAgent="", acceptLanguage="de-DE,de")
        live.call("Emulation.setTimezoneOverride", tab.session, timezoneId="Asia/Tokyo")
        site["/door"] = Answer("<p>A link")
        live.go(tab, site.url("/door").replace("wiki.", "clinic."))
        live.act(tab, f"location = '{first}'", first)
        assert live.evaluate(tab.session, "localStorage.initialReferrer") == "first came from clinic.localhost"
        assert live.evaluate(tab.session, "isUntouched && !window.revoirReport && !window.watchStart")
        leave = f"sessionStorage.wizard = 'step 2 {TOKEN}'; document.cookie = 'a=crumbs'; location = '/second'"
        live.act(tab, leave, second)
    drawn = "<p>Your garden has six ferns and two thirsty mosses<script>ran = true</script>"
    sent = exchange(FORM, "<script>location = '/'</script>", "2090", request=Request(FORM, "POST"), kind=Kind.DOCUMENT)
    record_page(user, FORM, "<p>Signed in", "209002", led_by=record_page(user, FORM, sent, "2090").uid)
    record_page(user, SHELL, "<p>Loading<script src=/bundle.js></script>", rendering=drawn)
    with ReplayWindow(user, second, first, SHELL) as window:
        yield SimpleNamespace(window=window, user=user, first=first, second=second)


def test_a_page_starts_from_what_it_found_then(app):
    window = app.window
    window.loaded(app.second)
    modules, wizard = window.ask("began")
    assert (modules, wizard[:16], window.ask("around")) == ("</script> editor", "step 2 redacted-", AROUND)
    window.run(window.window.show(1))
    window.loaded(app.first)
    assert window.ask("[began, around]") == [[None, None], AROUND]
    window.ask("localStorage.clear(); location = '/second'")
    window.loaded(app.second)
    assert window.ask("began[0]") == "</script> editor"
    window.ask("sessionStorage.wizard = 'step 3'; location.reload()")
    window.until("began[1] === 'step 3'")
    window.ask("history.back()")
    window.loaded(app.first)
    assert window.ask("began") == [None, None]


def test_a_page_that_cannot_run_is_offered_as_it_was_seen(app):
    window = app.window

    def causes():
        return [gap.cause for gap in tuple(window.window.gaps) if gap.label == "cannot run"]

    assert causes() == []
    window.run(window.window.show(2))
    wait_for(lambda: len(causes()) == 2, 30)
    assert "/bundle.js" in causes()[0]
    assert "lacks most of the text" in causes()[1]
    wait_for(lambda: window.overview_title.startswith("Cannot run"), 30)
    window.go(window.window.panel.url)
    window.go(window.ask("document.querySelector('[role=alert] a').href"))
    assert window.ask("[document.body.innerText, typeof ran]") == [
        "Your garden has six ferns and two thirsty mosses",
        "undefined",
    ]


STORY = "<p>Long ago the harbour pilots kept careful tables of every tide"


@pytest.mark.parametrize(
    ("source", "running", "is_lost"),
    [
        (STORY, "<h1>Please sign in</h1>", True),
        (STORY, STORY + "<p>Comments", False),
        (STORY, "<p>An app now draws its own much longer text in place of that story", False),
        ("<p>Please wait while the application is loading", "<p>Inbox", False),
        (f"<noscript>{STORY}</noscript>", "<p>Inbox", False),
    ],
)
def test_a_page_that_nobody_saw_drawn_is_judged_by_its_source(user, archive, source, running, is_lost):
    record_page(user, SHELL, source, via=Via.PROXY)
    assert has_lost_its_text(ArchivePlace(archive, archive.visits.get(1), None), running) is is_lost


def test_a_forms_answer_leads_on_to_its_own_address(app):
    app.window.go(FORM)  # Its first visit, since both are later than the page before.
    assert app.window.until("document.body.innerText") == "Signed in"


def test_neither_the_token_nor_the_cookie_nor_the_site_that_led_there_is_stored(app):
    stored = everything_stored(app.user)
    assert [text for text in (TOKEN, "crumbs", "came from clinic") if text.encode() in stored] == []
