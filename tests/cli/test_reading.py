import pytest

from revoir.model.values import Window
from tests.support.archives import exchange, record_page

URL = "https://a.test/"
LATIN = "é".encode("latin-1")


@pytest.fixture(autouse=True)
def pages(user):
    first = record_page(user, URL, LATIN, "2025", title="\x1b[31m<b>Red", dwell_seconds=2, rendering="<p>é")
    gap = exchange(URL + "gone.png", None, status=None, error="net::ERR_CONNECTION_REFUSED")
    record_page(user, URL, "new", "2026", components={1: gap}, led_by=first.uid, window=Window(0, 1, 800, 600))
    record_page(user, URL + "#/route", None, "202501010100", continues=first.uid)


def test_list(revoir):
    first, second = revoir.json("list")
    expected = {
        "url": URL,
        "visits": 2,
        "versions": 2,
        "dwell_seconds": 2,
        "first_visit": "2025-01-01T00:00:00.000000Z",
    }
    assert expected.items() <= first.items()
    assert revoir.json("list", "--sort", "visits", "--reverse", "--limit", "1") == [second]
    assert b"The fields are" in revoir("list", "--sort", "id; DROP", expect=2).stderr


def test_titles_cannot_drive_the_terminal(revoir):
    for output in (revoir("list").stdout, revoir("show", URL).stdout, revoir("list", "--json").stdout):
        assert b"<b>Red" in output
        assert b"\x1b" not in output


def test_show(revoir):
    shown = revoir.json("show", "a.test")
    assert len(shown["versions"]) == 2
    assert shown["visits"][1]["window"] == {"left": 0, "top": 1, "width": 800, "height": 600}
    assert shown["visits"][1]["led_by"]["id"] == shown["visits"][0]["id"]
    assert [(gap["url"], gap["valid"]) for gap in shown["gaps"]] == [(URL + "gone.png", False)]


def test_cat(revoir):
    assert revoir("cat", URL).stdout == b"new"
    assert revoir("cat", URL, "--at", "2025").stdout == revoir("cat", URL + "#/route").stdout == LATIN
    assert revoir("cat", URL, "--at", "2025", "--rendered").stdout == "<p>é".encode()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ((URL + "other",), 1, b"is not stored"),
        ((URL, "--at", "2024"), 1, b"first seen on 2025-01-01"),
        ((URL + "gone.png",), 1, b"ERR_CONNECTION_REFUSED"),
        ((URL, "--at", "02/11/2026"), 2, b"ambiguous"),
        (("two words",), 2, b"not a web address"),
    ],
)
def test_cat_says_why_it_has_nothing(revoir, arguments, code, message):
    done = revoir("cat", *arguments, expect=code)
    assert message in done.stderr
    assert not done.stdout


def test_stats_and_verify(revoir):
    assert {"pages": 2, "versions": 3, "visits": 3, "exchanges": 3}.items() <= revoir.json("stats").items()
    said = revoir("verify", "--deep").stdout
    assert said.startswith(b"Every body and header is whole.")
    assert b"no checksum for titles, notes" in said


def test_cat_says_when_it_passes_over_a_gap(user, revoir):
    record_page(user, URL, exchange(URL, None, "2027", error="too large"), "2027")
    done = revoir("cat", URL)
    assert (done.stdout, b"a later one is a gap: too large" in done.stderr) == (b"new", True)
