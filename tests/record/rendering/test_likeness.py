"""A rendering must look the same as its page."""

import pytest

from tests.record.rendering.likeness_site import PAGES, serve
from tests.support.browsers.rendered import unequal_pixels


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_rendering_has_the_pixels_of_the_live_page(page, tab, viewer, site, other_site):
    tab.go(serve(page, site, other_site))
    live = tab.picture()
    html = tab.take()
    viewer.show(html, site)
    assert len(live.getcolors(1 << 20)) > 1
    assert "<script" not in html
    assert "blob:" not in html
    assert unequal_pixels(live, viewer.picture()) == 0
