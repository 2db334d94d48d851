import pytest

from tests.support.archives import record_page


@pytest.fixture(autouse=True)
def browsing(user):
    first = record_page(user, "https://a.test/", seen="202601011000", title="Start")
    second = record_page(user, "https://b.test/", seen="202601021000", title="Hub\x1b", led_by=first.uid)
    record_page(user, "https://b.test/aside", seen="202601021001", led_by=second.uid)
    record_page(user, "https://c.test/", seen="202601021002", led_by=second.uid)


def test_around_a_visit(revoir):
    assert revoir("trail", "b.test").stdout.decode().splitlines() == [
        "  2026-01-01 10:00:00  Start  https://a.test/",
        "> 2026-01-02 10:00:00  Hub\ufffd  https://b.test/",
        "  +- 2026-01-02 10:01:00  https://b.test/aside",
        "  2026-01-02 10:02:00  https://c.test/",
    ]
    found = revoir.json("trail", "--visit", 4)
    assert ([step["id"] for step in found["before"]], found["visit"]["led_by"], found["after"]) == ([1, 2], 2, [])


def test_a_period(revoir):
    found = revoir.json("trail")
    assert [step["id"] for step in found["visits"]] == [2, 3, 4]
    assert [tuple(move.values()) for move in found["moves"]] == [("a.test", "b.test", 1), ("b.test", "c.test", 1)]
    assert revoir("trail", "--during", "2026-01-01..2026-01-02").stdout.startswith(b"4 visits")


def test_refusals(revoir):
    assert b"only one" in revoir("trail", "a.test", "--visit", 1, expect=2).stderr
    assert b"no visit to" in revoir("trail", "b.test", "--at", "2026-01-01", expect=1).stderr
