from xml.etree import ElementTree

import pytest

from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.servers.site import Answer, Site


def test_wrap(tmp_path):
    revoir = Revoir(tmp_path / "home", PYTHONIOENCODING="ascii")
    page = tmp_path / "a&b.html"
    page.write_bytes("<meta charset=shift_jis><li>論文 &lt;\x1b 2020<li>b".encode("shift_jis"))
    assert [item.text for item in ElementTree.fromstring(revoir("wrap", page, "li").stdout)] == ["論文 <� 2020", "b"]
    year = {"text": "2020", "key": "2020", "fields": {}}
    assert [item["fields"] for item in revoir.json("wrap", page, "li {y: %year}")] == [{"y": [year]}, {"y": []}]
    assert len(ElementTree.fromstring(revoir("wrap", page, "dd", expect=1).stdout)) == 0
    assert b"column 3" in revoir("wrap", page, "li[", expect=2).stderr


@pytest.fixture
def site():
    with Site() as site:
        yield site


def test_a_url_is_live_unless_a_moment_is_given(user, revoir, site):
    site["/"] = Answer(b"<li>now", "text/html")
    record_page(user, site.url(), "<ul></ul>", "2020", rendering="<ul><li>then</ul>")
    assert [item["text"] for item in revoir.json("wrap", site.url(), "li")] == ["now"]
    assert [item["text"] for item in revoir.json("wrap", site.url(), "li", "--at", "2021")] == ["then"]
