"""Each page of likeness/ changes its look in ways that its markup does not show. The viewer must show the same.

All are recorded in one browser. Then their sites stop, and another browser opens them in the viewer.
"""

import io
import mimetypes
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from PIL import Image, ImageChops
from playwright.sync_api import sync_playwright

import revoir
from revoir.home.user import User
from revoir.web.addresses import visit as visit_address
from revoir.web.server import Manager
from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.rendered import png
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.layout import compare_layouts, live_layout, viewer_layout
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

FOLDER = Path(__file__).with_name("likeness")
PAGES = sorted(page.name for page in FOLDER.glob("*.*"))
SIZE = {"width": 800, "height": 500}
FLAGS = ("--site-per-process", "--enable-unsafe-swiftshader")
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
# What a user does before the page is compared.
CLICKS = {
    "fullscreen.html": ["#stage"],
    "states.html": ["#consent", "#focused", "nav"],
    "top_layer.html": ["[popovertarget=menu]", "[popovertarget=submenu]"],
}
REFUSED = ("policy.html", "foreign_sheets.html")  # The files that the browser would not load are listed as gaps.
# A drawing is shown inside HTML, and a full screen by style. They have the same pixels.
IMITATED = {"drawing.svg": {"html", "html > body", "svg"}, "fullscreen.html": {"div#stage"}}
LAST_SCRIPTS = {"top_layer.html": "toast.showPopover()"}


@dataclass
class Seen:
    visit: object
    layout: list
    picture: Image.Image


def fill(site, origins):
    for file in FOLDER.rglob("*.*"):
        body = file.read_bytes()
        for name, origin in origins.items():
            body = body.replace(name, origin.encode())
        site[f"/{file.relative_to(FOLDER)}"] = Answer(body, mimetypes.guess_type(file)[0])
    for colour in ("red", "green", "blue", "orange"):
        site[f"/parts/{colour}.png"] = png(colour)
    font = site.routes["/parts/box.ttf"]
    site["/parts/icons.ttf"] = site["/parts/other-signs.ttf"] = font
    site["/parts/packed"] = font.body[::-1]
    site["/parts/box.ttf?late"] = lambda _: time.sleep(0.3) or font


def picture(page, top=0):
    page.evaluate(PAINTED)
    whole = Image.open(io.BytesIO(ChromiumTab(page).screenshot())).convert("RGB")
    return whole.crop((0, top, SIZE["width"], top + SIZE["height"]))


def unequal_pixels(one, other):
    """Layers that are blended in another order round differently, by a level or two."""
    return sum(ImageChops.difference(one, other).convert("L").histogram()[3:])


def record(recorded, page, site, name):
    page.emulate_media(color_scheme="dark" if name == "dark.html" else "light")
    page.goto(site.url(f"/{name}"))
    page.evaluate("Promise.resolve(window.ready).then(() => document.fonts.ready)")
    for selector in CLICKS.get(name, ()):
        page.click(selector)
    page.evaluate(LAST_SCRIPTS.get(name, "0"))
    page.evaluate(PAINTED)
    [tab] = [one for one in recorded.tap.tabs.values() if one.document.visited and name in one.document.visited]
    recorded.run(tab.take_rendering())
    shown = picture(page)
    layout = live_layout(page)
    found = Seen(tab.document.visit.visit, layout, shown)
    if name in CLICKS or name == "dark.html":  # Its last state is taken on leaving, and must find all as it was.
        page.goto("about:blank")
        page.mouse.move(-1, -1)
    return found


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return User(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def seen(request, playwright, home, tmp_path_factory):
    profile = tmp_path_factory.mktemp("profile")
    asked = {getattr(item, "callspec", None) and item.callspec.params.get("name") for item in request.session.items}
    browser = RecordedBrowser(home, "--remote-debugging-port=0", *FLAGS, "about:blank", profile=profile)
    with Site("page.test") as site, Site("other.test") as other, browser as recorded:
        for one in (site, other):
            fill(one, {b"SITE": site.origin, b"OTHER": other.origin})
        port = wait_for(lambda: (profile / "DevToolsActivePort").read_text().split())[0]
        page = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[0].new_page()
        page.set_viewport_size(SIZE)
        found = {name: record(recorded, page, site, name) for name in PAGES if name in asked}
        for one in found.values():
            one.visit = recorded.visits(one.visit.url.partition("#")[0])[-1]
    return found


@pytest.fixture(scope="module")
def viewer(seen, playwright, home):
    """Opens a page, and gives the tab with the height of its bar."""
    options = {"args": [*TEST_FLAGS, *FLAGS], "ignore_default_args": ["--hide-scrollbars"]}
    with (
        Manager(home, port=0) as manager,
        playwright.chromium.launch(executable_path=REAL_BROWSER, **options) as browser,
    ):
        page = browser.new_context(color_scheme="null", viewport=SIZE).new_page()
        page.goto(manager.link())
        page.goto(origin := f"http://127.0.0.1:{manager.port}{visit_address(1)}")
        bar = round(page.locator("#page").bounding_box()["y"])
        page.set_viewport_size(SIZE | {"height": SIZE["height"] + bar})

        def show(name):
            page.goto(origin.replace(visit_address(1), visit_address(seen[name].visit.id)))
            page.wait_for_selector("body[data-ready]")
            return page, bar

        yield show


def gaps_of(page):
    return page.locator(".gaps small").all_text_contents()


@pytest.mark.parametrize("name", [name for name in PAGES if name != "lacking.html"])
def test_the_viewer_has_the_boxes_styles_and_pixels_of_the_live_page(name, seen, viewer):
    page, bar = viewer(name)
    shown = picture(page, bar)
    comparison = compare_layouts(seen[name].layout, viewer_layout(page))
    assert {one.path for one in comparison.differences} == IMITATED.get(name, set()), comparison.report()
    assert len(shown.getcolors(1 << 20)) > 1
    assert unequal_pixels(seen[name].picture, shown) == 0
    assert bool(gaps_of(page)) == (name in REFUSED), gaps_of(page)


@pytest.mark.parametrize("name", ["lacking.html"])
def test_what_is_not_kept_is_listed_as_a_gap(name, viewer):
    listed = " ".join(gaps_of(viewer(name)[0]))
    for words in ("held in memory", "only from the screen", "A font that a script made", "the order", "painted"):
        assert words in listed


@pytest.mark.parametrize("name", ["dark.html", "chosen_sheets.html", "pictures.html"])
def test_an_exported_file_looks_the_same_in_the_other_colour_scheme(name, seen, viewer, home, tmp_path):
    with revoir.open(home=home.home) as library:
        library.export(tmp_path / "page.html", seen[name].visit.url)
    scheme = "light" if name == "dark.html" else "dark"
    with viewer(name)[0].context.browser.new_page(color_scheme=scheme, viewport=SIZE) as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert unequal_pixels(seen[name].picture, picture(page)) == 0
