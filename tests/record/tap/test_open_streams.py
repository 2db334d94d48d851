import threading
from itertools import chain

from revoir.archive.bodies.pieces import OPEN, Pieces
from revoir.archive.check.verify import verify
from revoir.record.backlog import PAUSED
from tests.support.archives import everything_stored
from tests.support.command import wait_for
from tests.support.servers.site import Answer


def test_an_open_stream_is_in_the_archive_and_is_replaced_when_it_ends(browser, site):
    more, end, url = threading.Semaphore(0), threading.Event(), site.url("/events?access_token=hunter2hunter2")
    lines = chain([b"data: 0\n\n"], (more.acquire() and b"data: %d\n\n" % n for n in (1, 2)), iter(end.wait, True))
    site["/events"] = Answer(lines, "text/event-stream", headers={"Set-Cookie": "id=hunter2hunter2"})
    site["/"] = "<p>Waiting"
    tab = browser.open(site.url())
    browser.evaluate(tab.session, f"const source = new EventSource('{url}'); source.onerror = () => source.close(); 0")

    def pieces():
        return browser.archive.database.value("SELECT count(*) FROM pieces")

    def stored():
        found = [one.exchange for one in browser.components(site.url()) if "/events" in one.exchange.url]
        return [(one.error, one.body and browser.body(one)) for one in found]

    for count in (1, 2, 3):
        wait_for(pieces)
        with browser.archive.write() as writer:  # As the start after a crash does.
            Pieces(browser.archive).join_all(writer)
        assert stored() == [(OPEN, b"".join(b"data: %d\n\n" % n for n in range(count)))]
        more.release()
    assert b"hunter2" not in everything_stored(browser.user)
    end.set()
    wait_for(lambda: OPEN not in dict(stored()), 20)
    assert stored() == [(None, b"data: 0\n\ndata: 1\n\ndata: 2\n\n")]
    assert not pieces() and not list(verify(browser.archive))


def test_a_stream_is_kept_only_up_to_a_pause(browser, site):
    more = threading.Semaphore(0)
    site["/events"] = Answer((more.acquire() and b"data: %d\n\n" % n for n in range(3)), "text/event-stream")
    site["/"] = "<p>Waiting"
    tab = browser.open(site.url())
    script = "const got = [], s = new EventSource('/events'); s.onmessage = e => got.push(e); s.onerror = s.close; 0"
    browser.evaluate(tab.session, script)
    for count, is_paused in enumerate((False, True, False), 1):
        browser.user.change_settings(paused=is_paused)
        more.release()
        wait_for(lambda count=count: browser.evaluate(tab.session, "got.length") == count)

    def ended():
        found = (one.exchange for one in browser.components(site.url()) if "/events" in one.exchange.url)
        return [(one.error, browser.body(one)) for one in found if one.error != OPEN]

    assert wait_for(ended, 20) == [(PAUSED, b"data: 0\n\n")]
