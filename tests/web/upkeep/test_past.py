from urllib.parse import urlencode

from revoir.home.mode import Modes
from tests.support.archives import record_page


def go(client, text):
    return client.navigate("/go?" + urlencode({"address": text}))


def test_the_switch_sets_and_shows_the_mode(user, client):
    assert "Proxy: live" in client.navigate("/").text
    assert client.post("/past", "moment=1996-11-02+14:05&clock=published").status == 303
    assert "Proxy: 1996-11-02 14:05:59, by publication" in client.navigate("/").text
    assert "1996" not in client.send("/", {"Accept": "text/html"}).text
    client.post("/past", "moment=1997&address=192.0.2.7")
    client.post("/past/live", "")
    assert list(Modes(user).all()) == ["192.0.2.7"]
    assert "192.0.2.7 is in the past" in client.navigate("/past").text


def test_a_mistake_changes_nothing(user, client):
    for form, cause in (("moment=02/11/2026", "ambiguous"), ("moment=1996&address=<b>", "not an IP address")):
        reply = client.post("/past", form + "&clock=published")
        assert (reply.status, cause in reply.text, "<b>" in reply.text) == (400, True, False)
    assert (Modes(user).all(), user.settings().clock) == ({}, "seen")


def test_the_address_box(user, client):
    record_page(user, "https://a.test/", seen="1996", title="<script>Old tides")
    for text, address in {
        "a.test": "/web/last/https://a.test/",
        "#first#a.test": "/web/first/https://a.test/",
        "http://#index#a.test": "/web/*/http://a.test/",
        "#date=1996-1997#a.test": "/web/19960101000000000000-19971231235959999999/https://a.test/",
        "#current#": "/past",
    }.items():
        assert go(client, text).headers["Location"] == address
        assert client.navigate(address).status == 200
    assert Modes(user).all() == {}
    assert "&lt;script&gt;Old tides" in go(client, "#search=TIDE-a.test#").text
    assert "0 pages" in go(client, "#search=tide-moon#").text
    assert go(client, "#soon#a.test").status == 400
    client.post("/past", "moment=1997")
    assert go(client, "a.test").headers["Location"] == "/web/19971231235959999999/https://a.test/"
