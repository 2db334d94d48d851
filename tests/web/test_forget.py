from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from tests.support.archives import record_page


def confirmed(reply):
    hidden = LexborHTMLParser(reply.text).css("form.forget input[type=hidden]")
    return urlencode({field.attributes["name"]: field.attributes["value"] or "" for field in hidden})


def test_each_way_of_forgetting_asks_first(user, archive, client):
    for number, site in enumerate("abcde", 1):
        record_page(user, f"https://{site}.test/", seen=f"20260{number}")
    ways = [
        ("/forget", "pages=1"),
        ("/forget", "address=b.test&during="),
        ("/forget", "address=&during=202603"),
        ("/selection", "action=forget&page=4"),
    ]
    for (address, form), site in zip(ways, "abcd", strict=True):
        asked = client.post(address, form)
        assert f"https://{site}.test/" in asked.text
        assert archive.pages.spellings(f"https://{site}.test/")
        assert "Forgotten" in client.post("/forget", confirmed(asked)).text
    assert [page.url for page in archive.pages.list()] == ["https://e.test/"]
    assert [client.post("/forget", form).status for form in ("", "pages=", "pages=x", "pages=1")] == [
        400,
        404,
        400,
        404,
    ]


def test_it_asks_again_if_more_would_go_than_was_shown(user, archive, client):
    record_page(user, "https://a.test/")
    asked = client.post("/forget", "address=a.test")
    record_page(user, "https://a.test/new")
    assert "has changed" in client.post("/forget", confirmed(asked)).text
    assert archive.pages.count() == 2
