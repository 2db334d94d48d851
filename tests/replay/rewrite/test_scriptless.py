"""A source as if its scripts had started, by the patterns of common themes and loaders."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from revoir.replay.rewrite.scriptless.page import alternative_pictures, rewrite_page
from tests.replay.rewrite.test_html_properties import ARMED, PIECES
from tests.support.rewriting import context

HERE = "https://a.test/d/"
ARTICLE = "<script src=app.js></script><p>Otters hold hands while they sleep.</p>"
DOT = "data:image/gif;base64,R0lGOD"


def rewritten(html, *stored, **fields):
    return rewrite_page(html, context(loaded={HERE + name for name in stored}), **fields)


def tree(html, *stored):
    return LexborHTMLParser(rewritten(html, *stored).text().replace(f"/image/{HERE}", "").replace(f"/style/{HERE}", ""))


def pictures(html, *stored):
    found = tree(ARTICLE + html, *stored).css("img")
    return [one.attributes.get("srcset") or one.attributes.get("src") for one in found]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("""<link rel=preload as=style href=a onload="this.onload=null;this.rel='stylesheet'">""", [("a", "")]),
        ("""<LINK REL=stylesheet media=print href=a ONLOAD='this.media = "all"'>""", [("a", "all")]),
        ("""<link rel=stylesheet media=none href=a onload="if(media!='all')media='all'">""", [("a", "all")]),
        ("""<link rel=stylesheet media=print href=a onload="this.removeAttribute('media')">""", [("a", "")]),
        ("""<link rel=preload href=a onload="this.setAttribute('rel', 'stylesheet')">""", [("a", "")]),
        ("<link rel=stylesheet media='not all' data-media=screen data-href=a>", [("a", "screen")]),
        ("<link rel=stylesheet media=print href=a><link rel=preload as=style href=b>", [("a", "print")]),
        ("<link rel=preload as=style href=a><noscript><link rel=stylesheet href=a></noscript>", [("a", "")]),
        (
            """<link rel=preload href=a onload="rel='stylesheet'"><noscript><link rel=stylesheet href=a></noscript>""",
            [("a", "")],
        ),
        ("<noscript><link rel=stylesheet href=css/noscript.css></noscript>", []),
    ],
)
def test_deferred_sheets_apply_once(html, expected):
    links = [one.attributes for one in tree(html + ARTICLE).css("link[rel]")]
    assert [(link["href"], link.get("media") or "") for link in links] == expected


@pytest.mark.parametrize(
    ("html", "stored", "expected"),
    [
        (f"<img src='{DOT}' data-src=a.png>", ["a.png"], ["a.png"]),
        (f"<img src='{DOT}' srcset='{DOT}' data-lazy-src=a.png>", [], ["a.png"]),
        ("<img src=img/grey.gif data-original=a.png>", ["img/grey.gif"], ["a.png"]),
        ("<img data-srcset='a.png 400w, b.png 800w' data-sizes=auto>", ["b.png"], ["b.png 800w"]),
        ("<img class=lazyload src=blurred.png data-src=a.png>", ["blurred.png", "a.png"], ["a.png"]),
        ("<img class=lazyload src=blurred.png data-src=a.png>", ["blurred.png"], ["blurred.png"]),
        ("<img src=a.png data-original=zoomed.png>", ["a.png", "zoomed.png"], ["a.png"]),
        ("<img src=a.png data-src='a_{width}x.png'>", [], ["a.png"]),
        ("<base href=/d/e/><img class=lazy src=../blurred.png data-src=../a.png>", ["blurred.png", "a.png"], ["a.png"]),
        (f"<img src='{DOT}' data-src=a.png><noscript><img src=a.png></noscript>", ["a.png"], ["a.png"]),
        ("<noscript><img src=a-small.png></noscript><img data-src=a.png>", ["a.png"], ["a.png"]),
        (f"<img src='{DOT}' data-nimg=fill><noscript><img src=a.png></noscript>", ["a.png"], ["a.png"]),
        ("<div class=picture><noscript><img src=a.png alt=Otter></noscript></div>", ["a.png"], ["a.png"]),
        ("<img src=logo.png>Text<noscript><img src=a.png></noscript>", [], ["logo.png", "a.png"]),
        ("<noscript><img height=1 width=1 src=count.gif></noscript><noscript><img src=c?id=1></noscript>", [], []),
        ("<noscript><img src=warning.png>Turn on JavaScript</noscript>", [], []),
        pytest.param(
            f"<noscript><style>a{{b:{'(' * 3000}}}</style><img src=a.png></noscript>", [], ["a.png"], id="deep"
        ),
        ("<textarea><img data-src=a.png></textarea><!-- <img data-src=b.png> -->", [], []),
    ],
)
def test_each_picture_shows_once(html, stored, expected):
    assert pictures(html, *stored) == expected


def test_a_loaded_picture_loses_what_hid_it_and_one_that_is_not_stored_is_a_gap():
    html = """<img class='wide lazyload' style='opacity: 0; width: 9px' data-src=a.png>
        <img class=lazy src=blurred.png data-src=b.png><div data-bg='url("c.png")' data-background=#fff></div>
        <div data-bg=dark></div><iframe data-src=consent.html></iframe>"""
    image, background = (one.attributes for one in tree(html, "a.png").css("img:first-child, div[style]"))
    assert {"wide", "lazyloaded"} < set(image["class"].split()) and "lazyload" not in image["class"].split()
    assert (image["style"].strip(), "data-src" in image) == ("width: 9px", False)
    assert background["style"].endswith('url("c.png")')
    needed = rewritten(html, "a.png", "blurred.png").needed
    assert set(needed) == {HERE + name for name in ("a.png", "blurred.png", "b.png", "c.png")}


def test_what_waits_for_scripts_is_shown_and_their_notices_are_not():
    page = tree(
        f"""<html class='no-js async-hide wide'><style>body{{display:none !important}}p{{top:0}}</style>
        <noscript><meta http-equiv=refresh content='0;url=/nojs'>
        <style>main{{display:none}}.no-js-note{{opacity:1}}.fade{{opacity:1;color:red}}</style></noscript>
        <body hidden><noscript><div style='position:fixed;inset:0'>Please enable JavaScript</div></noscript>
        <div id=preloader></div><main data-aos=fade style='opacity:0;transform:translateY(9px)'>{ARTICLE}</main>"""
    )
    assert page.css_first("html").attributes["class"] == "wide js"
    assert [style.text() for style in page.css("style")[1:]] == ["p{top:0}", ".fade{opacity:1}"]
    assert "hidden" not in page.body.attributes and "enable" not in page.body.text()
    assert page.css("#preloader[data-revoir-cover]") and not page.css("main.aos-animate[style*=opacity]")


@pytest.mark.parametrize(
    ("html", "needs_scripts", "text"),
    [
        ("<title>App</title><div id=main></div><script src=a></script>", True, ""),
        ("<p>Loading…</p><script src=a></script>", True, "Loading…"),
        ("<noscript>This needs JavaScript</noscript><script src=a></script>", True, "This needs JavaScript"),
        ("<nav>Home</nav><div class=a id='root'> </div><script src=a></script>", True, "Home"),
        (f"<nav>Forum</nav><noscript>{'Post ' * 200}</noscript><script></script>", True, f"Forum{'Post ' * 200}"),
        ("<template><p>Hidden</template><script src=a></script>", True, ""),
        ("<p>Hello<script src=a></script>", False, "Hello"),
        ("<img src=a><script src=a></script>", False, ""),
        ("<div id=root></div>", False, ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_page_that_its_scripts_draw_says_so(html, needs_scripts, text):
    assert (rewritten(html).needs_scripts, tree(html).body.text().strip()) == (needs_scripts, text.strip())


def test_a_rendering_changes_only_for_what_was_fetched_later():
    html = f"<img src='{DOT}' data-src=a.png><img src='{DOT}' data-src=b.png><noscript><img src=c.png></noscript>"
    seen = context(loaded={f"{HERE}a.png", f"{HERE}b.png"}, scripts_ran=True)
    shown = LexborHTMLParser(rewrite_page(html, seen, {f"{HERE}b.png"}).text())
    assert [one.attributes["src"] for one in shown.css("img")] == [DOT, f"/image/{HERE}b.png"]


def test_the_pictures_of_a_page_are_listed_with_their_alternatives():
    html = f"""<picture><source srcset=a.webp><img srcset='a1.png 200w, a2.png 1200w, a3.png 5000w'></picture>
        <img src='{DOT}' data-src=b.png><img src=c.png data-original=zoomed.png><p data-bg=d.png>
        <img src=count.gif width=1 height=1><img src=file:///etc/e.png>"""
    found = [[url.removeprefix(HERE) for url in urls] for urls in alternative_pictures(html, context(scripts_ran=True))]
    assert found == [["a2.png", "a1.png", "a3.png", "a.webp"], ["b.png"], ["c.png"], ["d.png"], []]


_LAZY = ["<img data-src=//b.test/a", "<p data-bg='//b.test/\")'", "<iframe data-src=//b.test/>", "<html class=no-js"]
_LAZY += ["<link href=//b.test onload=\"rel='preconnect'\">", "<body hidden>", "body{display:none}", "a{opacity:1}"]


@settings(max_examples=500, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, *_LAZY * 4, *["<noscript>", "</noscript>"] * 8]), max_size=14).map("".join))
def test_nothing_that_is_moved_or_unwrapped_is_armed(html):
    assert not LexborHTMLParser(rewritten(html).text()).css(ARMED)
