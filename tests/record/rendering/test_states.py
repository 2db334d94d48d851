"""Every screen becomes a state, with the time at which it was shown."""

import re

import pytest

from revoir.browser.relay import OVERFLOWED
from revoir.model.moments import now
from revoir.record.rendering import devtools
from tests.support.browsers.browser import wait_for

COUNTER = """<button id=b onclick="next()">Next</button><select id=s onchange="next()"><option>a<option>b</select>
<p id=p>Screen 0</p><script>let n = 0; const next = () => (p.textContent = `Screen ${++n}`);
onkeydown = ({key}) => key == "j" && next()</script>"""
COSTLY = """<h1 id=h style="position: fixed; top: 0">Before scrolling</h1><div style="height: 3000px"></div>
<div id=d hidden></div><script>d.innerHTML = "<p class=a><b>row</b></p>".repeat(30000);
onscroll = () => (h.textContent = "Late text")</script>"""


def screens(tab, visit=-1):
    return [int(re.search(r"Screen (\d+)", one.html)[1]) for one in tab.renderings(visit)]


@pytest.mark.parametrize("act", [lambda tab: tab.click("#b"), lambda tab: tab.press("j")], ids=["click", "key"])
def test_each_of_many_quick_commands_gives_a_state_with_its_time(tab, site, act):
    site["/"] = COUNTER
    tab.go(site.url())
    tab.take()
    times = []
    for _ in range(30):
        before = now()
        act(tab)
        times.append((before, now() + 1000))
    wait_for(lambda: screens(tab)[-1] == 30)
    assert screens(tab) == list(range(31))
    assert all(early <= one.taken <= late for one, (early, late) in zip(tab.renderings()[1:], times, strict=True))


def test_a_state_ends_where_the_relay_began_to_leave_snapshots_out(tab, site):
    site["/"] = COUNTER
    tab.go(site.url())
    tab.take()
    at = now() // 1000 + 1
    tab.browser.loop.call_soon_threadsafe(tab.session.connection.root.emit, OVERFLOWED, {"at": at})
    assert wait_for(lambda: tab.renderings()[-1].until) // 1000 == at


def test_commands_within_one_frame_are_kept_too(tab, site):
    site["/"] = COUNTER
    tab.go(site.url())
    tab.take()
    tab.call(
        "Runtime.evaluate", expression="b.click(); b.click(); s.dispatchEvent(new Event('change'))", userGesture=True
    )
    wait_for(lambda: screens(tab)[-1] == 3)
    assert screens(tab) == [0, 1, 2, 3]


def test_changes_that_the_page_makes_are_kept_without_being_asked_for(tab, site):
    site["/"] = COUNTER
    tab.go(site.url())
    for number in range(4):
        wait_for(lambda number=number: screens(tab)[-1:] == [number])
        tab.evaluate("next()")
    assert screens(tab)[:4] == [0, 1, 2, 3]


def test_an_idle_user_gets_samples_and_each_says_when_it_went_stale(own_tab, site, monkeypatch):
    installer = devtools._installer().replace("IDLE_AFTER = 5 * 60 * 1000", "IDLE_AFTER = -1")
    monkeypatch.setattr(devtools, "_installer", lambda: installer)
    site["/"] = COUNTER
    own_tab.go(site.url())
    own_tab.take()
    before = now()
    own_tab.evaluate("next()")
    wait_for(lambda: own_tab.renderings()[-1].until)
    own_tab.evaluate("next()")
    assert screens(own_tab) == [0]
    own_tab.close()
    wait_for(lambda: screens(own_tab) == [0, 2])
    assert before <= own_tab.renderings()[0].until < own_tab.renderings()[1].taken


def test_scrolling_makes_only_the_last_state(own_tab, site):
    site["/"] = "<p style='height: 5000px'>Long"
    own_tab.go(site.url())
    own_tab.take()
    for _ in range(3):
        own_tab.evaluate("scrollBy(0, 100); new Promise(requestAnimationFrame)")
        own_tab.click("p")
    own_tab.close()
    wait_for(lambda: 'data-revoir-scroll="0,300"' in own_tab.renderings()[-1].html)
    assert len(own_tab.renderings()) == 2


def test_a_costly_page_keeps_its_last_moments(own_tab, site):
    site["/"] = COSTLY
    own_tab.go(site.url())
    own_tab.take()
    own_tab.call("Emulation.setCPUThrottlingRate", rate=2)
    own_tab.evaluate("scrollTo(0, 900); new Promise(requestAnimationFrame)")
    own_tab.close()
    wait_for(lambda: 'data-revoir-scroll="0,900"' in own_tab.renderings()[-1].html, 60)
    assert "Late text" in own_tab.renderings()[-1].html
    assert own_tab.renderings()[-1].html.count("<b>row</b>") == 30000


def test_a_busy_machine_keeps_every_row(own_tab, site):
    site["/"] = "<table hidden>" + "".join(f"<tr><td>Row {number}<td>x" for number in range(40000))
    own_tab.go(site.url())
    own_tab.call("Emulation.setCPUThrottlingRate", rate=4)
    html = own_tab.take()
    assert (html.count("<tr>"), "data-revoir-truncated" in html, own_tab.renderer.shortfall) == (40000, False, None)


@pytest.mark.parametrize("seed", range(2))
def test_a_state_made_from_the_cache_equals_one_made_afresh(tab, site, seed):
    site["/"] = f"""<main id=m></main><script>let x = {seed + 1}; const away = [];
        const random = (n) => (x = (x * 48271) % 2147483647) % n, pick = () => m.querySelectorAll("*")[random(40)] ?? m;
        const changes = [
          () => pick().append(document.createElement(["p", "div", "a", "table", "tr", "li"][random(6)])),
          () => pick().append(document.createElement("section")), () => pick().append(`t${{x}}`),
          () => pick().setAttribute("class", `c${{x}}`),
          () => {{ const t = pick().lastChild; if (t?.data) t.data += "!" }},
          () => {{ const one = pick(); if (one != m) away.push(one), one.remove() }},
          () => away[0]?.firstElementChild?.append("while away"), () => away.length && pick().append(away.shift())];
        function change(round) {{ for (let at = 0; at < 12; at++) changes[random(8)]();
          document.title = `Round ${{round}}.` }}
        </script>"""
    tab.go(site.url())
    tab.take()
    for round_number in range(12):
        tab.evaluate(f"change({round_number})")
        tab.press("F2")
        wait_for(lambda title=f"Round {round_number}.": title in tab.renderings()[-1].html)
    cached = tab.renderings()[-1].html
    assert tab.take() == cached
