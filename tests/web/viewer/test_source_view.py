"""A page with no rendering, in the viewer and as an HTML file."""

from pathlib import Path

from tests.support import warcs
from tests.support.archives import record_page

CRAWLS = Path(__file__).with_name("crawls")
COVERED = """<html class=no-js><style>body { opacity: 0 } .no-js .box, .lazyload { display: none }</style><body>
    <noscript><div style="position: fixed; inset: 0; background: red">Please enable JavaScript</div></noscript>
    <div id=preloader style="position: fixed; inset: 0"></div>
    <p class=box style="background: #00a000; height: 100px">Tide tables<script src=start.js></script>"""
SEEN = """() => {
    const element = document.elementFromPoint(40, 40), style = getComputedStyle(element);
    const shown = element.naturalWidth > 0 || style.backgroundColor;
    return [getComputedStyle(document.body).opacity, document.images.length, shown];
}"""


def test_crawled_pages_are_styled_pictured_and_uncovered(user, browser, manager, client, revoir, tmp_path):
    warcs.load(user, *CRAWLS.iterdir())
    record_page(user, "http://shop.test/covered", COVERED)
    expected = {f"shop.test/{path}": ["1", 0, "rgb(0, 160, 0)"] for path in ("preload", "print", "covered")}
    expected |= {f"blog.test/{path}": ["1", 1, True] for path in ("picture", "noscript", "data-src")}
    tab = browser.new_page()
    tab.goto(manager.link())
    for page, seen in expected.items():
        tab.goto(f"{client.origin}/web/last/http://{page}")
        tab.wait_for_selector("body[data-ready]")
        assert tab.query_selector("#page").content_frame().evaluate(SEEN) == seen, page
        assert tab.inner_text("#gaps summary") == "No gaps", page
    for page in ("shop.test/preload", "blog.test/noscript"):
        revoir("export", file := tmp_path / f"{Path(page).name}.html", f"http://{page}")
        tab.goto(file.as_uri())
        assert tab.evaluate(SEEN) == expected[page], page


def test_a_page_that_only_its_scripts_draw_has_a_gap(user, client, revoir, tmp_path):
    record_page(user, "https://app.test/", "<div id=root></div><script src=app.js></script>")
    shown = client.navigate("/visits/1").text
    assert "<summary>1 gap</summary>" in shown and "Its scripts draw it" in shown
    assert b"Its scripts draw it" in revoir("export", tmp_path / "app.html", "https://app.test/").stderr
