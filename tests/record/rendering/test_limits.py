"""Hostile pages meet a limit, and the tab lives on."""

import pytest

from revoir.model import limits
from revoir.record.rendering import devtools, frames
from revoir.record.rendering import tab as tab_module
from tests.support.browsers.browser import wait_for

HOSTILE = {
    "deep": """let inner = document.body.appendChild(document.createElement("div"));
        inner.hidden = true;
        for (let level = 0; level < 3000; level++) inner = inner.appendChild(document.createElement("div"));
        inner.append("At the bottom")""",
    "many": "document.body.insertAdjacentHTML('beforeend', `<p hidden>${'<br>'.repeat(30000)}`)",
    "long": "document.body.appendChild(document.createElement('p')).title = 'x'.repeat(40e6)",
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_an_outsized_page_is_cut_and_says_so(own_tab, site, kind, monkeypatch):
    installer = devtools._installer().replace(f'"nodes": {limits.RENDERING_NODES}', '"nodes": 20000')
    monkeypatch.setattr(devtools, "_installer", lambda: installer)
    site["/"] = "<h1>The top</h1>"
    own_tab.go(site.url())
    own_tab.evaluate(f"{HOSTILE[kind]}; 0")
    html = own_tab.take()
    assert "data-revoir-truncated" in html[:200]
    assert own_tab.renderer.shortfall == "its rendering was cut short at a limit"
    assert "<h1>The top</h1>" in html
    assert ("At the bottom" in html) == (kind == "deep")
    assert len(html) < limits.RENDERING_CHARACTERS
    assert own_tab.evaluate("1 + 1") == 2


def test_frames_past_the_limit_stay_blank(tab, site, monkeypatch):
    monkeypatch.setattr(limits, "RENDERING_FRAMES", 3)
    site["/"] = "<iframe srcdoc=Framed></iframe>" * 5
    tab.go(site.url())
    assert tab.take().count("Framed") == 3
    assert "data-revoir-truncated" in tab.take()


def test_the_frames_within_the_limit_stay_current_whichever_loaded_first(tab, site, monkeypatch):
    monkeypatch.setattr(limits, "RENDERING_FRAMES", 3)
    site["/"] = "<iframe srcdoc=Framed></iframe>" * 3
    tab.go(site.url())
    tab.take()
    tab.evaluate("""for (const frame of document.querySelectorAll("iframe")) frame.contentDocument.body.append("Later");
        document.body.prepend(document.createElement("iframe"), document.createElement("iframe"))""")
    assert tab.take().count("FramedLater") == 3


def test_odd_names_and_characters_stay_text(tab, viewer, site):
    site["/"] = r"""<body><script>
        for (const name of ["plaintext", "xmp", "image", "body", "constructor"])
          document.body.appendChild(document.createElement(name)).append("<b>\ud800");
        document.body.appendChild(document.createElementNS("urn:x", "script")).append("alert(1)");
        document.body.appendChild(document.createElement("title")).append(document.createElement("title"));
        document.body.appendChild(document.createElement("p")).setAttribute("data-revoir-url", "forged");
        document.body.appendChild(document.createElement("u")).append("The end")</script>"""
    tab.go(site.url())
    html = tab.take()
    assert "forged" not in html
    viewer.show(html, site)
    assert viewer.evaluate("document.querySelectorAll('b, script:not(:empty)').length") == 0
    assert viewer.evaluate("document.body.textContent") == "<b>\ufffd" * 5 + "The end"


def test_a_hung_frame_costs_only_itself(own_tab, site, other_site, monkeypatch):
    monkeypatch.setattr(frames, "_FRAME_SECONDS", 0.3)
    other_site["/"] = (
        "<script>onmessage = () => { parent.postMessage(0, '*'); setTimeout(() => { for (;;); }) }</script>"
    )
    site["/"] = f'<p>Well</p><iframe src="{other_site.url()}"></iframe>'
    own_tab.go(site.url())
    own_tab.evaluate("new Promise((done) => { onmessage = () => done(); frames[0].postMessage(0, '*') })")
    assert "Well" in own_tab.take()


def test_a_frame_that_never_answers_is_a_gap(own_tab, site, other_site, monkeypatch):
    monkeypatch.setattr(frames, "_FRAME_SECONDS", 0.3)
    other_site["/"] = "<script>for (;;);</script>"
    site["/"] = "<p>Well</p>"
    own_tab.go(site.url())
    own_tab.evaluate(f"document.body.appendChild(document.createElement('iframe')).src = '{other_site.url()}'")
    wait_for(lambda: "data-revoir-truncated" in own_tab.take())


def test_take_gives_up_on_a_page_in_a_dialog(own_tab, site, monkeypatch):
    monkeypatch.setattr(tab_module, "_TAKE_SECONDS", 0.3)
    site["/"] = "<p>Waiting"
    own_tab.go(site.url())

    async def take_during_dialog():
        answer = own_tab.session.call("Runtime.evaluate", expression="alert()")
        await own_tab.renderer.take()
        return answer.done()

    assert not own_tab.browser.run(take_during_dialog())
