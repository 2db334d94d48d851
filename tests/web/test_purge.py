import random
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from revoir.archive.statistics import totals
from tests.support.archives import record_page


def chosen(reply):
    return [box.attributes["value"] for box in LexborHTMLParser(reply.text).css("[name=chosen]")]


def test_ranking_preview_and_purge(user, archive, client):
    for number in range(3):
        source = random.Random(number).randbytes(50_000)
        record_page(user, f"https://a.test/{number}", source, f"201{number}", title="<i>Title")
    ranking = client.navigate("/purge")
    assert chosen(ranking) == ["p1", "p2", "p3"] and "<i>" not in ranking.text
    assert chosen(client.navigate("/purge?free=60kB")) == ["p1 p2"]
    assert chosen(client.post("/purge/preview", "chosen=p3&chosen=p1")) == ["p1 p3"]
    assert client.post("/purge", "").status == client.get("/purge?free=lots").status == 400

    archive.annotations.pin([1])
    preview = client.post("/selection", "action=purge&page=1&page=2")
    stored = totals(archive).stored_body_bytes
    assert "tagged or noted: 1 page" in preview.text and len(archive.pages.ids()) == 3
    assert client.post("/purge", urlencode({"chosen": chosen(preview)[0] + " p1"})).status == 200
    assert sorted(archive.pages.ids()) == [1, 3]
    assert f'title="{stored - totals(archive).stored_body_bytes:,} bytes"' in preview.text
