"""Typing makes no state, and what was typed and deleted is never handed to the archive."""

import base64
import io
import re

import pytest
from PIL import Image

from tests.support.browsers.browser import wait_for

STYLE = "<style>#f, #echo { font: bold 50px sans-serif; color: red }</style>"
AROUND = """<p id=echo></p><p id=count></p><button id=b onclick="news.append('News ')">More</button><p id=news></p>"""
ECHOES = """<script>f.oninput = () => { const text = f.value ?? f.textContent;
  count.textContent = `${text.length} letters`;
  echo.innerHTML = text.replace(/(\\w+)$/, "<b>$1</b>"); f.parentNode.dataset.copy = text }</script>"""
FIELDS = ["<input id=f>", "<textarea id=f></textarea>", "<div id=f contenteditable><p>Dear</p></div>"]


def given(tab):
    """All that ever reached the recorder, even if it was replaced."""
    return "".join([*(one.html for one in tab.recorder.ever_given), *tab.dropped()])


def shows_red(thumbnail):
    colours = Image.open(io.BytesIO(thumbnail)).getcolors(1 << 20)
    return any(red > 200 and green < 80 for _, (red, green, _) in colours)


def show_more(tab, count):
    tab.click("#b")
    wait_for(lambda: tab.renderings()[-1].html.count("News ") == count)


@pytest.mark.parametrize("field", FIELDS)
def test_only_the_last_state_has_typed_text(own_tab, site, field):
    tab = own_tab
    site["/"] = f"{STYLE}<div>{field}</div>{AROUND}{ECHOES}"
    tab.go(site.url())
    tab.browser.run(tab.renderer.take())
    tab.click("#f")
    tab.type(" regrettable words")
    show_more(tab, 1)
    assert len(tab.renderings()) == 2
    tab.browser.run(tab.renderer.take())
    tab.set_window_state("minimized")
    wait_for(lambda: tab.evaluate("document.hidden"))
    tab.set_window_state("normal")
    wait_for(lambda: not tab.evaluate("document.hidden"))
    tab.click("#f")
    tab.clear_field()
    tab.type("polite")
    show_more(tab, 2)
    assert "polite" not in given(tab)
    tab.close()
    wait_for(lambda: tab.renderings()[-1].html.count("polite") >= 2)
    assert ["polite" in one.html for one in tab.renderings()[:-1]] == [False] * (len(tab.renderings()) - 1)
    assert "regret" not in given(tab)
    assert not any(shows_red(one.thumbnail) for one in tab.recorder.ever_given[2:] if one.thumbnail)


CANVASES = """<input id=f> <a id=away href=/next>Next</a><br><canvas id=webgl></canvas><canvas id=plain></canvas>
  <script>const gl = webgl.getContext("webgl"), pen = plain.getContext("2d");
  (f.oninput = () => { const colour = { "": [0, 0, 1], regret: [1, 0, 0], polite: [0, 1, 0] }[f.value] ?? [1, 1, 1];
    gl.clearColor(...colour, 1); gl.clear(gl.COLOR_BUFFER_BIT);
    pen.fillStyle = `rgb(${colour.map((part) => part * 255)})`; pen.fillRect(0, 0, 300, 150) })()</script>"""
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def colours(html):
    pictures = (Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall('png;base64,([^"]+)', html))
    return [picture.convert("RGB").getpixel((50, 50)) for picture in pictures]


def type_until_photographed(tab, text, colour):
    tab.type(text)
    wait_for(lambda: colours("".join(tab.renderer._current.top.typed_pictures.values())) == [colour])


@pytest.mark.parametrize("leaving", ["close", "link", "close after deleting"])
def test_a_canvas_from_the_screen_shows_typing_only_in_the_last_state(own_tab, site, leaving):
    tab = own_tab
    site["/"], site["/next"] = CANVASES, "<p>Next"
    tab.go(site.url())
    wait_for(lambda: tab.browser.run(tab.renderer.take()) or colours(tab.renderings()[-1].html) == [BLUE, BLUE])
    tab.click("#f")
    type_until_photographed(tab, "regret", RED)
    tab.browser.run(tab.renderer.take())
    tab.clear_field()
    if leaving != "close after deleting":
        type_until_photographed(tab, "polite", GREEN)
    tab.click("#away") if leaving == "link" else tab.close()
    last = BLUE if leaving == "close after deleting" else GREEN
    wait_for(lambda: colours(tab.renderings(0)[-1].html) == [last, last])
    assert RED not in colours(given(tab))


def test_a_draft_on_a_canvas_stays_out_of_the_state_that_a_click_makes_until_it_is_sent(own_tab, site):
    tab = own_tab
    site["/"] = CANVASES + AROUND
    tab.go(site.url())
    wait_for(lambda: tab.browser.run(tab.renderer.take()) or colours(tab.renderings()[-1].html) == [BLUE, BLUE])
    tab.click("#f")
    tab.type("regret")
    show_more(tab, 1)
    tab.browser.run(tab.renderer.take())
    assert colours(tab.renderings()[-1].html) == [BLUE, BLUE] and "data-revoir-echoes" in tab.renderings()[-1].html
    tab.click("#f")
    tab.clear_field()
    tab.type("polite")
    tab.press("Enter")
    show_more(tab, 2)
    wait_for(lambda: tab.browser.run(tab.renderer.take()) or colours(tab.renderings()[-1].html) == [GREEN, GREEN])
    assert RED not in colours(given(tab))
    assert not any(shows_red(one.thumbnail) for one in tab.recorder.ever_given if one.thumbnail)


def test_a_message_that_was_sent_is_no_draft(tab, site):
    site["/"] = """<input id=f autofocus onkeydown="if (event.key == 'Enter') log.innerText = value, value = ''">
        <p id=log></p><input value="From the page"><input id=total readonly><script>total.value = 42</script>"""
    tab.go(site.url())
    wait_for(tab.renderings)
    tab.click("#f")
    for message in ("first message", "second message"):
        tab.type(message)
        tab.press("Enter")
    wait_for(lambda: tab.renderings() and "second message" in tab.renderings()[-1].html)
    assert '<p id="log">first message</p><input value="From the page">' in tab.renderings()[-2].html
    assert 'value="42"' in tab.renderings()[-2].html


def test_a_preview_that_is_drawn_later_holds_no_draft(own_tab, site):
    site["/"] = """<textarea id=f></textarea>
        <button id=b onclick="shown.innerHTML = `<h1>Preview</h1>${f.value}`">Show</button>
        <div id=shown></div>"""
    own_tab.go(site.url())
    own_tab.click("#f")
    own_tab.type("regrettable words")
    own_tab.click("#b")
    wait_for(lambda: "<h1>Preview" in given(own_tab))
    assert all(("<h1>Preview" in one.html) == ("data-revoir-echoes" in one.html) for one in own_tab.renderings())
    own_tab.click("#f")
    own_tab.clear_field()
    own_tab.evaluate("document.title = 'Cleared'")
    wait_for(lambda: "Cleared" in given(own_tab))
    assert "regret" not in given(own_tab)


def test_a_counter_that_follows_the_keys_makes_no_state(own_tab, site):
    site["/"] = """<textarea id=f></textarea><p id=count></p>
        <script>f.oninput = () => requestAnimationFrame(() => (count.textContent = `${f.value.length} letters`))
        </script>"""
    own_tab.go(site.url())
    own_tab.take()
    own_tab.click("#f")
    for letter in "two words":
        own_tab.type(letter)
        own_tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert "two words</textarea>" in own_tab.take()
    assert len(own_tab.renderings()) == 2


def test_a_draft_in_a_frame_is_in_no_thumbnail_and_one_in_the_title_in_no_state(own_tab, site):
    site["/editor"] = f"{STYLE}<textarea id=f style='position: fixed; inset: 0'></textarea>"
    site["/"] = """<title>New</title><iframe src=/editor></iframe><p id=p></p>
        <input id=subject oninput="document.title = value">"""
    own_tab.go(site.url())
    own_tab.take()
    own_tab.click("#subject")
    own_tab.type("regrettable")
    own_tab.click("iframe")
    own_tab.type("WWWW")
    own_tab.evaluate("p.append('News')")
    wait_for(lambda: "News" in given(own_tab))
    own_tab.browser.run(own_tab.renderer.take())
    assert "regret" not in given(own_tab)
    assert not any(shows_red(one.thumbnail) for one in own_tab.recorder.ever_given if one.thumbnail)


def test_the_rows_of_a_filtered_list_are_no_draft(own_tab, site):
    site["/"] = f"""<input id=f><ul id=list></ul>{AROUND}<script>(f.oninput = () => {{
        const rows = ["apple pie", "banana split"].filter((row) => row.includes(f.value));
        list.innerHTML = rows.map((row) => `<li>${{row}}`).join("");
        echo.textContent = `Only ${{f.value}}` }})()</script>"""
    own_tab.go(site.url())
    own_tab.take()
    own_tab.click("#f")
    own_tab.type("banana")
    show_more(own_tab, 1)
    assert '<ul id="list"><li>banana split</li></ul><p id="echo">Only </p>' in own_tab.renderings()[-1].html
    *_, whole_list, filtered = own_tab.renderings()
    assert "apple pie" in whole_list.html
    assert whole_list.until < filtered.taken, "a moment in between must not get the whole list without a remark"


def test_a_message_is_kept_if_its_field_is_emptied_only_after_it_is_shown(own_tab, site):
    site["/"] = (
        """<p id=log></p><textarea id=f></textarea><button id=b onclick="log.innerText = f.value">Send</button>"""
    )
    own_tab.go(site.url())
    own_tab.take()
    own_tab.click("#f")
    own_tab.type("meet me at the harbour")
    own_tab.click("#b")
    wait_for(lambda: '<p id="log"> ' in given(own_tab))
    own_tab.evaluate("f.value = ''")
    wait_for(lambda: '<p id="log">meet me at the harbour</p>' in given(own_tab))
