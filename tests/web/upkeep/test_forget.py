import re
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from revoir.model.moments import SECOND, now
from revoir.model.values import Request
from tests.support.archives import everything_stored, exchange, record_page
from tests.support.command import wait_for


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


def test_it_offers_to_remove_the_traces_of_a_purged_page(user, archive, client, revoir):
    record_page(user, "https://purged.test/")
    record_page(
        user,
        "https://b.test/",
        exchange("https://b.test/", request=Request("https://b.test/", headers=(("Referer", "https://purged.test/"),))),
    )
    revoir("purge", "--where", "site is purged.test", "--yes")
    assert b"purged.test" in everything_stored(user)
    asked = client.post("/forget", "address=purged.test")
    assert "Nothing stored matches" in asked.text
    client.post("/forget", confirmed(asked))
    assert b"purged.test" not in everything_stored(user)


def test_the_buttons_forget_the_range_that_was_shown(user, archive, client):
    buttons = LexborHTMLParser(client.get("/forget").text).css("button[name=recent]")
    assert [button.text() for button in buttons] == ["Last 15 minutes", "Last hour", "Last day"]
    for site, minutes in (("a", 1), ("b", 59), ("c", 23 * 60), ("d", 25 * 60)):
        record_page(user, f"https://{site}.test/", seen=now() - minutes * 60 * SECOND)
    asked = [client.post("/forget", urlencode({"recent": button.attributes["value"]})) for button in buttons]
    assert [re.search(r"deletes (\d+) visit", reply.text)[1] for reply in asked] == ["1", "2", "3"]
    record_page(user, "https://since.test/", seen=now() + SECOND)
    wait_for(lambda: now() > archive.pages.spellings("https://since.test/")[0].last_visit)
    assert "Gone from the archive" in client.post("/forget", confirmed(asked[1])).text
    assert sorted(page.url for page in archive.pages.list()) == [
        f"https://{site}.test/" for site in ("c", "d", "since")
    ]


def test_it_says_what_remains_of_a_site_and_reads_a_wildcard(user, archive, client):
    for path in ("", "a"):
        record_page(user, f"https://a.test/{path}")
    done = client.post("/forget", confirmed(client.post("/forget", "address=https://a.test")))
    assert "still holds 1 other page" in done.text
    client.post("/forget", confirmed(client.post("/forget", "address=*.a.test")))
    assert archive.pages.count() == 0


def test_a_refused_form_comes_back_as_it_was_typed(client):
    reply = client.post("/forget", "address=a.test&during=<whenever>")
    typed = [field.attributes["value"] for field in LexborHTMLParser(reply.text).css(".forget label input")]
    assert (reply.status, typed) == (400, ["a.test", "<whenever>"])
