"""What came on the screen in a pause leaves no trace, with the real tap, recorder and archive."""

import pytest

from revoir.home.user import User
from revoir.record.rendering.pauses import Titles
from tests.support.browsers.browser import wait_for
from tests.support.browsers.recorded import RecordedBrowser

MAIL = """<title>Inbox</title><p id=count>Inbox</p><div id=pane></div><script>
function show(word, age) {
  document.title = `(${age}) About ${word}`;
  pane.innerHTML = `<p>A letter on ${word}, ${age} min ago</p><a href="/${word}">Reply</a>
    <iframe srcdoc="<p>Framed ${word}"></iframe>`;
  return new Promise((done) => (pane.lastChild.onload = () => setTimeout(done, 300)));
}</script>"""


@pytest.fixture
def recorded(tmp_path):
    with RecordedBrowser(User(tmp_path)) as browser:
        browser.run(browser.tap.open("about:blank"))  # The browser ends with its last tab.
        yield browser


def everything(recorded):
    recorded.recorder.flush()
    archive, found = recorded.archive, []
    for visit in (visit for page in archive.pages.list() for visit in archive.visits.of_page(page.id)):
        found += [visit.title, *(one.text for one in archive.visits.dropped_text(visit.id))]
        found += [archive.bodies.read(one.body.id).decode() for one in archive.visits.renderings(visit.id)]
    return "\n".join(found)


@pytest.mark.parametrize("route", ["0", "history.pushState(0, '', '/message')"], ids=["in place", "as a route"])
def test_a_message_opened_in_a_pause_is_absent_though_it_stays_on_the_screen(recorded, site, route):
    site["/"] = MAIL
    tab = recorded.open(site.url())
    thumbnails = "SELECT count(thumbnail_id) FROM renderings"
    before = recorded.archive.database.value(thumbnails)
    recorded.user.change_settings(paused=True)
    recorded.evaluate(tab.session, f"{route}; show('diagnosis', 1)")
    recorded.user.change_settings(paused=False)
    if route != "0":
        recorded.act(tab, "history.pushState(0, '', '/next')", site.url("/next"))
    recorded.evaluate(tab.session, "count.append(' has news'); show('diagnosis', 2)")
    recorded.run(tab.take_rendering())
    wait_for(lambda: "Inbox has news" in everything(recorded))
    assert recorded.archive.database.value(thumbnails) == before
    recorded.evaluate(tab.session, "show('gardens', 3)")
    wait_for(lambda: "A letter on gardens" in everything(recorded) and "Framed gardens" in everything(recorded))
    recorded.close(tab)
    assert "diagnosis" not in everything(recorded)
    assert "data-revoir-paused" in everything(recorded)


def test_what_was_drawn_or_typed_in_a_pause_is_absent_when_more_is_added(own_tab, site):
    site["/"] = """<textarea id=f></textarea><canvas id=c></canvas><p id=p></p><script>const pen = c.getContext("2d");
        pen.fillRect(0, 0, 9, 9); f.onclick = () => { pen.fillRect(n * 9, 0, 9, 9); p.textContent = ++n };
        n = 1</script>"""
    own_tab.go(site.url())
    own_tab.take()
    own_tab.recorder.paused = True
    own_tab.click("#f")
    own_tab.type("diagnosis")
    veil = own_tab.renderer._current.veil
    wait_for(lambda: any("diagnosis" in str(one.parts) for one in tuple(veil._unread.values())))
    own_tab.recorder.paused = False
    own_tab.click("#f")
    own_tab.type(" gardens")
    html = own_tab.take()
    assert [text in html for text in ("diagnosis", "data:image", "gardens", '"p">3<')] == [False, False, True, True]


def test_a_title_from_a_pause_is_refused_with_any_count():
    titles = Titles()
    assert titles.admits("Inbox - Mail", is_paused=False)
    assert not titles.admits("(1) Diagnosis - Mail", is_paused=True)
    later = ["(2) Diagnosis - Mail", "Inbox - Mail", "Gardens - Mail"]
    assert [titles.admits(title, is_paused=False) for title in later] == [False, True, True]
