from xml.etree import ElementTree

from tests.support.command import Revoir


def test_wrap(tmp_path):
    revoir = Revoir(tmp_path / "home", PYTHONIOENCODING="ascii")
    page = tmp_path / "a&b.html"
    page.write_bytes("<meta charset=shift_jis><li>論文 &lt;\x1b 2020<li>b".encode("shift_jis"))
    assert [item.text for item in ElementTree.fromstring(revoir("wrap", page, "li").stdout)] == ["論文 <� 2020", "b"]
    year = {"text": "2020", "key": "2020", "fields": {}}
    assert [item["fields"] for item in revoir.json("wrap", page, "li {y: %year}")] == [{"y": [year]}, {"y": []}]
    assert len(ElementTree.fromstring(revoir("wrap", page, "dd", expect=1).stdout)) == 0
    assert b"column 3" in revoir("wrap", page, "li[", expect=2).stderr
