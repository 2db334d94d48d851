"""Each page of likeness/ uses something that its markup does not show. Its rendering must look the same."""

from pathlib import Path

import pytest

from tests.support.browsers.rendered import png, unequal_pixels
from tests.support.servers.site import Answer

PAGES = sorted((Path(__file__).parent / "likeness").iterdir())
TYPES = {".html": "text/html", ".xhtml": "application/xhtml+xml", ".svg": "image/svg+xml"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_rendering_has_the_pixels_of_the_live_page(page, tab, viewer, site, other_site):
    site["/page"] = Answer(page.read_text().replace("OTHER", other_site.origin), f"{TYPES[page.suffix]}; charset=utf-8")
    site["/styles/linked.css"] = ".linked { height: 20px; background: url(dot.png) } .deleted { display: none }"
    site["/styles/dot.png"] = png("orange")
    site["/inner"] = "<!DOCTYPE html><body bgcolor=white><script>document.body.append('made by a script')</script>"
    other_site["/middle"] = f"""<!DOCTYPE html><body style="background: #cde"><p id=p></p>
        <iframe src="{site.url("/inner")}"></iframe>
        <script>p.attachShadow({{mode: "closed"}}).innerHTML = 'Across "origins" &amp;amp; closed'</script>"""
    tab.go(site.url("/page"))
    live = tab.picture()
    html = tab.take()
    viewer.show(html, site)
    assert len(live.getcolors(1 << 20)) > 1
    assert "<script" not in html
    assert "blob:" not in html
    assert unequal_pixels(live, viewer.picture()) == 0
