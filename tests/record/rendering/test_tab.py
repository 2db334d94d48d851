"""When renderings are taken, which visit gets them, and that the page notices nothing."""

import io
import re

import pytest
from PIL import Image

from tests.support.browsers.browser import DrivenBrowser, wait_for
from tests.support.browsers.rendered import RenderedTab, png
from tests.support.browsers.screen import Screen, needs_screen
from tests.support.servers.site import Answer

FEED = """<!DOCTYPE html>
<div id=list style="height: 400px; overflow: auto"><div id=rows style="height: 30000px"></div></div>
<p id=unseen style="margin-top: 3000px">Never on the screen</p><p id=hidden hidden>Never displayed</p><script>
const frame = () => new Promise(requestAnimationFrame);
function draw(recycle) {
  if (!recycle || !rows.firstChild) rows.innerHTML = '<div style="height: 100px"></div>'.repeat(4);
  rows.style.paddingTop = `${list.scrollTop}px`;
  [...rows.children].forEach((row, at) => (row.innerHTML = `Post <b>${list.scrollTop / 100 + at}</b> of the feed`));
}
async function flick(recycle) {
  for (let top = 0; top <= 10000; top += 400) {
    await frame();
    list.scrollTop = top;
    draw(recycle);
  }
  await frame();
  unseen.remove();
  hidden.remove();
}
</script>"""


def latest(tab, visit):
    return tab.renderings(visit)[-1].html if tab.renderings(visit) else ""


def test_format(tab, site):
    site["/"] = """<!DOCTYPE html><base href="/elsewhere/"><meta http-equiv="refresh" content="999">
        <body onload="1" style="height: 5000px"><x-known></x-known><x-unknown></x-unknown><a href="next">Link</a>
        <div id=box style="height: 50px; overflow: auto"><p style="height: 500px"></div><input id=f type=checkbox>
        <script>customElements.define("x-known", class extends HTMLElement {});
        f.indeterminate = true; box.scrollTop = 70; scrollTo(0, 300)</script>"""
    tab.go(site.url())
    html = tab.take()
    assert re.match(
        r'<!DOCTYPE html><html data-revoir-scroll="0,300" data-revoir-viewport="800,\d+,1" data-revoir-scheme="light">'
        f'<head><base href="{site.url("/elsewhere/")}"><meta charset="utf-8"></head><body style',
        html,
    )
    assert '<x-known></x-known><x-unknown data-revoir-undefined=""></x-unknown><a href="next">' in html
    assert 'auto" data-revoir-scroll="0,70">' in html
    assert 'data-revoir-indeterminate=""' in html
    thumbnail = Image.open(io.BytesIO(tab.renderings()[-1].thumbnail))
    assert (thumbnail.format, thumbnail.width) == ("JPEG", 480)


def test_an_unchanged_page_gives_the_same_bytes_and_keeps_its_links_to_sheets(tab, site):
    site["/a.css"] = "@import 'b.css'; p { content: 'é'; -moz-unknown: 1 }"
    site["/b.css"] = "p { color: red }"
    site["/"] = """<link rel=stylesheet href=a.css><style>/* As written */</style><iframe src=/red.png></iframe>
        <canvas></canvas><img id=i><script>window.ready = fetch("/red.png").then((got) => got.blob())
        .then((blob) => { i.src = URL.createObjectURL(blob); return i.decode() })</script>"""
    renderings = []
    for _ in range(2):
        tab.go(site.url())
        renderings.append(tab.take())
    assert renderings[0] == renderings[1] == tab.take()
    assert len(tab.renderings()) == 1
    assert '<link rel="stylesheet" href="a.css"><style>/* As written */</style>' in renderings[0]


def test_the_page_notices_nothing(tab, site):
    site["/a.css"] = Answer("p {}", "text/css", headers={"Cache-Control": "no-store"})
    site["/"] = """<link rel=icon href="data:,"><link rel=stylesheet href=a.css><img src=red.png><canvas id=c></canvas>
        <script>const noticed = [], names = Reflect.ownKeys(window).length;
        onload = () => new MutationObserver(() => noticed.push("mutation"))
          .observe(document, {subtree: true, childList: true, attributes: true});
        for (const type of ["resize", "error", "scroll"]) addEventListener(type, () => noticed.push(type));
        for (const name of ["getAttribute", "matches"]) Element.prototype[name] = () => noticed.push(name);</script>"""
    tab.go(site.url())
    assert "<canvas" not in tab.take()
    assert tab.evaluate("[noticed, Reflect.ownKeys(window).length - names, !!c.getContext('bitmaprenderer')]") == [
        [],
        0,
        True,
    ]
    assert sorted(request.path for request in site.received) == ["/", "/a.css", "/red.png"]


@pytest.mark.parametrize("answer", [Answer(b"%PDF-1.4\n", "application/pdf"), Answer(png("red"), "image/png")])
def test_a_document_without_a_dom_of_its_own_has_no_rendering(own_tab, site, answer):
    site["/"] = answer
    own_tab.go(site.url())
    own_tab.browser.run(own_tab.renderer.take())
    assert own_tab.renderings() == []


def test_changes_are_rendered_unasked_also_in_frames_and_closed_roots(tab, site, other_site):
    other_site["/"] = """<p id=p></p><script>const root = p.attachShadow({mode: "closed"});
        onmessage = ({data}) => root.append(data)</script>"""
    site["/"] = f'<iframe src="{other_site.url()}"></iframe>'
    tab.go(site.url())
    tab.take()
    tab.evaluate("frames[0].postMessage('Arrived later', '*')")
    wait_for(lambda: "Arrived later" in latest(tab, -1))


def test_replaced_content_keeps_the_rendering_before(tab, site):
    site["/"] = "<p>" + "A letter that was opened and read. " * 10
    tab.go(site.url())
    tab.take()
    tab.evaluate("document.body.innerHTML = 'Inbox'")
    tab.take()
    assert ["Inbox" in rendering.html for rendering in tab.renderings()] == [False, True]


@pytest.mark.parametrize("leave", ["location = 'OTHER'", "location = '/'", "history.pushState(0, '', '/route')"])
def test_the_last_change_goes_to_the_visit_that_is_left(tab, site, other_site, leave):
    site["/"] = other_site["/"] = "<p id=p>First</p><iframe srcdoc='<p>Framed'></iframe>"
    tab.go(site.url())
    tab.take()
    tab.evaluate(f"p.append(' and last'); {leave.replace('OTHER', other_site.url())}")
    wait_for(lambda: len(tab.visits) == 2 and "First and last" in latest(tab, 0))
    assert "Framed" in latest(tab, 0)


def test_closing_the_tab_takes_a_last_rendering(own_tab, site):
    site["/"] = "<p id=p>First"
    own_tab.go(site.url())
    own_tab.take()
    own_tab.evaluate("p.append(' and last')")
    own_tab.close()
    wait_for(lambda: "First and last" in latest(own_tab, 0))


def test_quick_routes_each_get_their_own_content(tab, site):
    site["/"] = "<p id=p>Route zero"
    tab.go(site.url())
    tab.take()
    tab.evaluate("for (const name of ['one', 'two']) { history.pushState(0, '', name); p.innerText = `Route ${name}` }")
    tab.take()
    texts = [{re.search(r"Route \w+", one.html)[0] for one in tab.renderings(visit)} for visit in range(3)]
    assert texts == [{"Route zero"}, {"Route one"}, {"Route two"}]
    assert tab.dropped(1) == tab.dropped(2) == []


def test_a_route_that_is_drawn_before_its_address_does_not_pass_for_the_old_one(tab, site):
    site["/"] = "<p>" + "The old route. " * 20
    tab.go(site.url())
    tab.take()
    tab.evaluate("document.body.innerHTML = 'The new route'; history.pushState(0, '', '/new')")
    assert "The new route" in tab.take()
    assert "The old route" in latest(tab, 0)


@pytest.mark.parametrize("recycle", ["false", "true"])
def test_every_post_that_a_feed_showed_for_even_one_frame_is_kept(tab, site, recycle):
    site["/"] = FEED
    tab.go(site.url())
    tab.take()
    tab.evaluate(f"flick({recycle})")
    assert "<b>103</b>" in tab.take()
    assert sorted(tab.dropped()) == sorted(f"Post {number} of the feed" for number in range(100))


def test_a_clock_drops_few_lines(tab, site):
    site["/"] = "<p>Inbox, with a letter or two in it</p><p id=clock></p>"
    tab.go(site.url())
    for minute in range(4):
        tab.take()
        tab.evaluate(f"""(async () => {{ for (let second = 0; second < 15; second++) {{
            clock.innerText = `Checked at {minute}:${{second}}`; await new Promise(requestAnimationFrame) }} }})()""")
    assert 0 < len(tab.dropped()) <= 30


def test_a_cut_line_and_unwatched_text_that_left_are_marked(tab, site):
    site["/"] = f"<p>{'long ' * 5000}" + "<p>Row" * 600
    tab.go(site.url())
    tab.take()
    tab.evaluate("(async () => { for (let n = 0; n < 20; n++) await new Promise(requestAnimationFrame) })()")
    tab.evaluate("document.body.replaceChildren('Gone')")
    tab.take()
    assert any(line.endswith("long […]") for line in tab.dropped())
    assert any("could be watched" in gap for gap in tab.recorder.dropped["gaps"])


def test_a_route_whose_visit_has_not_begun_does_not_pass_for_the_old_one(own_tab, site):
    site["/"] = "<p id=p>Old"
    own_tab.go(site.url())
    own_tab.take()
    own_tab.session._handlers["Page.navigatedWithinDocument"].clear()  # The tap waits for a replaced address to stand.
    own_tab.evaluate("history.replaceState(0, '', '?query'); p.innerText = 'Same page'")
    assert "Same page" in own_tab.take()
    own_tab.evaluate("p.innerText = 'Other page'; history.replaceState(0, '', '/other')")
    own_tab.go(site.url())
    assert "Same page" in latest(own_tab, 0)


def test_a_hidden_tab_is_left_alone_until_it_is_shown(own_tab, site):
    site["/"] = "<p id=p>First"
    own_tab.go(site.url())
    own_tab.take()
    own_tab.evaluate("p.append(', before hiding')")
    own_tab.set_window_state("minimized")
    wait_for(lambda: "before hiding" in latest(own_tab, -1))
    own_tab.take()
    messages = []
    own_tab.session.on("Runtime.bindingCalled", messages.append)
    own_tab.evaluate("p.append(', while hidden'); new Promise((done) => setTimeout(done))")
    assert messages == []
    own_tab.set_window_state("normal")
    wait_for(lambda: "while hidden" in latest(own_tab, -1))


def test_a_page_from_the_back_forward_cache_is_rendered_for_its_new_visit(tab, site, other_site):
    site["/"] = other_site["/"] = "<p id=p>First"
    tab.go(site.url())
    tab.evaluate("p.append(', remembered')")
    tab.take()
    tab.go(other_site.url())
    tab.evaluate("setTimeout(() => history.back(), 100)")  # Once the answer is out, or leaving may cancel it.
    wait_for(lambda: len(tab.visits) == 3)
    assert "First, remembered" in tab.take()


def test_a_page_that_is_left_before_its_first_rendering_has_one_with_its_frames(tab, site, other_site):
    other_site["/"] = site["/next"] = "<p>Framed"
    site["/"] = f'<p>Glimpsed</p><iframe src="{other_site.url()}"></iframe>'
    tab.go(site.url())
    frames = tab.renderer._current.top.walk
    framed = wait_for(lambda: next((one for one in frames() if one._address[0] == other_site.url()), None))
    tab.browser.run(framed.world.call("address"))  # Answered once the frame is being watched.
    tab.go(site.url("/next"))
    wait_for(lambda: "Glimpsed" in latest(tab, 0) and "Framed" in latest(tab, 0))


@needs_screen
def test_a_thumbnail_does_not_resize_a_real_window(site, monkeypatch):
    site["/"] = "<p id=p>Headed"
    with Screen() as screen:
        monkeypatch.setenv("DISPLAY", screen.display)
        with DrivenBrowser(headless=False) as browser:
            tab = RenderedTab(browser)
            tab.go(site.url())
            tab.picture()
            tab.evaluate("sizes = 0; visualViewport.onresize = onresize = () => sizes++; 0")
            wait_for(lambda: tab.take() and tab.renderings()[-1].thumbnail)
            assert tab.evaluate("new Promise(requestAnimationFrame).then(() => sizes)") == 0


def test_framesets_and_objects_nest_their_documents(tab, site):
    site["/"] = '<frameset cols="50%,*"><frame src="/left"><frame src="/right"></frameset>'
    site["/left"] = "Left side"
    site["/right"] = '<object data="/inner"></object><embed src="/drawing.svg">'
    site["/inner"] = "In an object"
    site["/drawing.svg"] = '<svg xmlns="http://www.w3.org/2000/svg"><text y="20">In an embed</text></svg>'
    tab.go(site.url())
    wait_for(lambda: all(text in tab.take() for text in ("Left side", "In an object", "In an embed")))
    assert f'<frame src="/left" data-revoir-url="{site.url("/left")}" srcdoc="' in tab.take()


def test_posts_beyond_those_that_can_be_watched_are_kept_too(tab, site):
    site["/"] = "<!DOCTYPE html><body>"
    tab.go(site.url())
    tab.take()
    tab.evaluate("""(async () => {
        const frame = () => new Promise(requestAnimationFrame);
        for (let at = 0; at < 900; at++) document.body.insertAdjacentHTML("beforeend", `<p>Post ${at}</p>`);
        for (let step = 0; step < 30; step++) { scrollBy(0, 100); await frame() }
        for (const post of [...document.body.children].slice(0, 80)) post.remove() })()""")
    tab.take()
    assert sorted(tab.dropped()) == sorted(f"Post {number}" for number in range(80))


@pytest.mark.parametrize("is_left", [False, True])
def test_a_canvas_that_was_caught_half_drawn_is_taken_again(own_tab, site, is_left):
    site["/"] = """<canvas id=c width=600 height=400></canvas><script>
        const pen = c.getContext("2d", {willReadFrequently: true}); pen.fillStyle = "red"; pen.fillRect(0, 0, 200, 200)
        </script>"""
    own_tab.go(site.url())
    half_drawn = own_tab.take()
    own_tab.evaluate("pen.fillRect(0, 0, 600, 400)")
    if is_left:
        own_tab.close()
    wait_for(lambda: latest(own_tab, 0) != half_drawn)
