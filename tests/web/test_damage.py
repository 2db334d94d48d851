"""The viewer's bar still leads elsewhere from a damaged page, and does not say "No gaps"."""

import pytest

from tests.support.archives import record_page
from tests.support.damage import BASE, TEXT, flip_a_bit_of

PICTURE, RENDERING = TEXT[::-1], f'<img src="{BASE}.png">{TEXT}'


@pytest.mark.parametrize(("damaged", "url"), [(RENDERING, BASE), (PICTURE, BASE + ".png")], ids=["page", "picture"])
def test_damage_is_a_gap(user, client, damaged, url):
    record_page(user, BASE, "<p>its source", components={BASE + ".png": PICTURE}, rendering=RENDERING)
    flip_a_bit_of(user, damaged)
    viewer = client.navigate("/visits/1")
    assert (viewer.status, "No gaps" in viewer.text, "is damaged" in viewer.text) == (200, False, True)
    assert url in client.get("/visits/1/gaps").text
    assert "its source" in client.get("/visits/1/source").text
