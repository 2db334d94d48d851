"""Forgetting a time in which a tab that was already open showed something."""

import shutil
from contextlib import closing
from dataclasses import replace
from itertools import islice

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.removal.forget import begin_forgetting, finish_forgetting, forgetting_steps
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.home.user import User
from revoir.model.moments import now, rfc3339
from revoir.model.retention.forgetting import parse_target
from revoir.model.values import DroppedText, Rendering
from revoir.record.recorder import Recorder
from revoir.search.indexer import catch_up
from tests.formats.lists.test_history import LINK, chrome_history
from tests.support.archives import at, exchange, record_page
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.command import wait_for
from tests.support.importing import imported
from tests.support.servers.site import Site
from tests.support.traces import all_bytes

URL = "https://mail.test/"
DURING = "2026-01-01 11:00 to 2026-01-01 11:59"


def record_open_tab(user):
    visit = record_page(user, URL, "<p>App", "2026010110", title="Inbox")
    events = {"content_type": "text/event-stream"}
    with Recorder(user) as recorder:
        for when, title, body in (
            ("202601011001", "Inbox", "<p>heron"),
            ("202601011130", "zqxjkwtitle", '<p>heron<p>zqxjkwletter arrived<img src="/zqxjkwphoto.png">'),
            ("202601011230", "zqxjkwtitle", '<p>heron<p>zqxjkwletter arrived<img src="/zqxjkwphoto.png"><p>kestrel'),
        ):
            state = Rendering(f"<title>{title}</title>{body}", at(when), thumbnail=title.encode())
            recorder.rendering(state, visit)
        recorder.visit(replace(visit, title="zqxjkwtitle"))
        recorder.dropped_text(DroppedText("zqxjkwnotice", at("202601011131")), visit)
        recorder.dropped_text(DroppedText("zqxjkwletter arrived\nplover", at("202601011300")), visit)
        recorder.exchange(exchange("https://cdn.test/zqxjkwphoto.png", "zqxjkwphoto", "202601011130"), visit)
        recorder.exchange(exchange(f"{URL}events", "data: zqxjkwletter", "202601011001", **events), visit)
        recorder.exchange(exchange(f"{URL}later.json", "osprey", "202601011230"), visit)
    with Archive.open(user.archive_path) as archive:
        catch_up(archive)
    return visit


@pytest.mark.parametrize("site", [[], ["mail.test"]])
def test_that_time_goes_from_an_open_visit_and_the_rest_stays(user, archive, revoir, site):
    record_open_tab(user)
    assert b"already open" in revoir("forget", *site, "--during", DURING, "--yes").stdout.splitlines()[0]
    assert b"zqxjkw" not in all_bytes(user)
    assert all(URL.encode() in revoir("search", word).stdout for word in ("heron", "kestrel", "plover"))
    assert b"<p>heron<p>[forgotten]" in revoir("cat", URL, "--rendered").stdout
    assert revoir("cat", f"{URL}later.json").stdout == b"osprey"
    assert [page.title for page in archive.pages.list()] == ["Inbox"]
    assert [state.until for state in archive.visits.renderings(1)] == [at("202601011130"), None]
    assert list(verify(archive)) == []


def test_another_sites_open_tab_is_spared(user, revoir):
    record_open_tab(user)
    revoir("forget", "other.test", "--during", DURING, "--yes", expect=1)
    assert URL.encode() in revoir("search", "zqxjkwletter").stdout


@pytest.mark.parametrize("name", ["out.zip", "out.warc.gz", "out.wacz"])
def test_an_earlier_export_does_not_bring_that_time_back(user, archive, revoir, tmp_path, name):
    record_open_tab(user)
    revoir("export", tmp_path / name, "--with-signed-in")
    revoir("forget", "--during", DURING, "--yes")
    revoir("import", tmp_path / name)
    assert b"zqxjkw" not in all_bytes(user)
    assert [page.visits for page in archive.pages.list()] == [1]


def test_the_browsers_history_does_not_bring_that_times_title_back(user, archive, revoir, tmp_path):
    record_open_tab(user)
    revoir("forget", "--during", DURING, "--yes")
    with closing(chrome_history(tmp_path / "History", (URL, "2026010110", 0, LINK))) as history:
        history.execute("UPDATE urls SET title = 'zqxjkwtitle'")
    assert imported(user, archive, tmp_path / "History").tally.new_visits == 1
    assert b"zqxjkw" not in all_bytes(user)


def test_it_can_be_finished_after_any_step(user, tmp_path):
    record_open_tab(user)
    for steps in range(5):
        copy = User(shutil.copytree(user.home, tmp_path / str(steps)))
        with Archive.open(copy.archive_path) as archive:
            begin_forgetting(archive, plan_forgetting(archive, parse_target(None, DURING, archive.secrets)))
            list(islice(forgetting_steps(archive), steps))
            assert list(verify(archive)) == []
            finish_forgetting(archive)
        assert b"zqxjkw" not in all_bytes(copy)


def test_a_tab_that_still_shows_it_goes_on_being_recorded_without_it(user, revoir):
    def show(text):
        script = f"document.body.append(Object.assign(document.createElement('p'), {{innerText: '{text}'}}))"
        browser.evaluate(tab.session, f"{script}; document.title = '{text}' + document.title")
        browser.run(tab.take_rendering())
        browser.recorder.flush()

    def last_state():
        [visit] = browser.visits(site.url())
        return browser.archive.bodies.read(browser.archive.visits.renderings(visit.id)[-1].body.id)

    with Site() as site, RecordedBrowser(user) as browser:
        site["/"] = "<title></title><p>heron"
        browser.run(browser.tap.open("about:blank"))
        tab = browser.open(site.url())
        since = now() + 1_000_000  # A range is read to the second.
        wait_for(lambda: now() > since)
        show("zqxjkwletter ")
        assert b"zqxjkwletter" in last_state()
        revoir("forget", "--during", f"since {rfc3339(since)[:19]}Z", "--yes")
        show("kestrel ")
        browser.close(tab)
        assert b"heron" in last_state() and b"kestrel" in last_state()
    assert b"zqxjkwletter" not in all_bytes(user)
