"""With the real tap, recorder and archive."""

import pytest

from revoir.home.user import User
from tests.support.browsers.browser import wait_for
from tests.support.browsers.recorded import RecordedBrowser

LETTER = "A letter that was opened, read and then closed again. " * 6


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    with RecordedBrowser(User(tmp_path_factory.mktemp("home"))) as browser:
        browser.run(browser.tap.open("about:blank"))  # The browser ends with its last tab.
        yield browser


def renderings(recorded, url, visit=-1):
    stored = recorded.archive.visits.renderings(recorded.visits(url)[visit].id)
    return [recorded.archive.bodies.read(rendering.body.id).decode() for rendering in stored]


def test_a_mail_tab_keeps_the_letter_that_was_read(recorded, site):
    site["/"] = f"""<p id=clock></p><p id=letter>{LETTER}</p>
        <script>setInterval(() => (clock.innerText = `Checked at ${{Date.now()}}`), 20)</script>"""
    tab = recorded.open(site.url())
    recorded.evaluate(tab.session, "letter.remove()")
    for _ in range(5):
        recorded.run(tab.take_rendering())
    recorded.close(tab)
    shows_letter = [LETTER in html for html in renderings(recorded, site.url())]
    assert (shows_letter[0], shows_letter[-1], shows_letter) == (True, False, sorted(shows_letter, reverse=True))
    dropped = recorded.archive.visits.dropped_text(recorded.visits(site.url())[0].id)
    assert "\n".join(one.text for one in dropped).count(LETTER.strip()) == 1


def test_a_signed_in_page_is_kept_as_it_was_before_it_went_to_its_login(recorded, site):
    site["/account"] = "<p id=p></p><script>p.append('Your balance')</script>"
    site["/login"] = "<p>Sign in"
    tab = recorded.open(site.url("/account"))
    recorded.act(tab, "p.append(' is 12'); location = '/login'", site.url("/login"))
    wait_for(lambda: "Your balance is 12" in renderings(recorded, site.url("/account"))[-1])
    assert "Sign in" in renderings(recorded, site.url("/login"))[-1]
