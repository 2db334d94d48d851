"""The figures, against values worked out by hand."""

import random

from revoir.model.moments import DAY, now
from revoir.model.values import Provenance
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.command import Revoir

URL = "https://a.test/"


def rows(entries):
    return [tuple(entry.values()) for entry in entries]


def test_days_and_hours_are_local_across_summer_time(user):
    # In Paris: 01:30 and 03:30 as the clocks go forward; 00:30, 02:30 twice, and 23:30 as they go back.
    times = ["202603290030", "202603290130", "202610242230", "202610250030", "202610250130", "202610252230"]
    for number, time in enumerate(times):
        record_page(user, URL if number else "https://b.test/", seen=time, dwell_seconds=2**number)
    paris = Revoir(user.home, TZ="Europe/Paris")
    found = paris.json("stats")
    assert rows(found["by_day"]) == [("2026-03-29", 2, 3), ("2026-10-25", 4, 60)]
    hours = [row for row in rows(found["by_hour"]) if row[1]]
    assert hours == [(0, 1, 4), (1, 1, 1), (2, 2, 24), (3, 1, 2), (23, 1, 32)]
    assert rows(found["by_site"]) == [("a.test", 5, 62), ("b.test", 1, 1)]
    assert found["by_person"] == found["by_machine"] == []
    assert rows(paris.json("stats", "--during", "2026-10-25")["by_site"]) == [("a.test", 4, 60)]
    nepal = Revoir(user.home, TZ="Asia/Kathmandu").json("stats", "--during", "2026-03")
    assert [row for row in rows(nepal["by_hour"]) if row[1]] == [(6, 1, 1), (7, 1, 2)]


def test_space_counts_a_shared_body_once(user, archive, revoir):
    font = random.Random(1).randbytes(5000)
    record_page(user, URL, "a" * 1000, "20260101", components={URL + "x.png": font}, rendering="r" * 300)
    record_page(user, URL + "2", "a" * 1000, "20260102")
    record_page(user, "https://b.test/", "b" * 2000, "20260103", components={"https://b.test/y.css": font})
    record_exchanges(user, exchange("https://c.test/lone.js", "c" * 70, "20260103"))
    stored = dict(archive.database.run("SELECT size, stored_size FROM bodies"))
    found = revoir.json("stats")
    assert (found["logical_bytes"], found["distinct_bytes"], found["deduplication_saved_bytes"]) == (14_370, 8370, 6000)
    assert found["compression_saved_bytes"] == 8370 - sum(stored.values())
    assert dict(rows(found["space_by_site"])) == {
        "shared by sites": stored[5000],
        "a.test": stored[1000] + stored[300],
        "b.test": stored[2000],
        "of no page": stored[70],
    }
    assert dict(rows(found["space_by_type"])) == {
        "image": stored[5000],
        "document": stored[1000] + stored[2000],
        "rendering": stored[300],
        "script": stored[70],
    }
    assert rows(found["growth"]) == [
        ("2026-01-01", stored[1000] + stored[5000] + stored[300]),
        ("2026-01-03", stored[2000] + stored[70]),
    ]


def test_people_machines_and_the_projection(user, revoir):
    assert revoir.json("stats")["in_a_year"] is None
    assert b"at least 7 days" in revoir("stats", "--by", "site", "--by", "growth").stdout
    for machine in ("desk", "desk", "lap\x1b[2Jtop"):
        record_page(user, URL, seen=now() - 9 * DAY, provenance=Provenance("me", machine), dwell_seconds=5)
    found = revoir.json("stats")
    assert (found["by_person"], rows(found["by_machine"])) == ([], [("desk", 2, 10), ("lap\x1b[2Jtop", 1, 5)])
    year = found["in_a_year"]
    assert year["is_rough"]
    assert abs(year["stored_body_bytes"] - found["stored_body_bytes"] * (1 + 365 / year["days_measured"])) <= 1
    text = revoir("stats", "--by", "machine").stdout
    assert b"desk" in text
    assert b"\x1b" not in text
