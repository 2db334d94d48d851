"""`revoir diff` and `revoir timeline`."""

from revoir.model.values import Rendering
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_page

URL = "https://a.test/"


def test_diff_and_timeline(user, revoir):
    before = {f"{URL}a.css": "a{}", f"{URL}gone.png": "1", f"{URL}app.js?_=1700000000": "x"}
    after = {f"{URL}a.css": "b{}", f"{URL}new.png": "2", f"{URL}app.js?_=1700000099": "x"}
    record_page(user, URL, "<p>会議は東京です。", "20260101", components=before)
    assert b"only one version" in revoir("diff", URL, expect=1).stderr
    record_page(user, URL, "<div>会議は東京です。", "20260102", components=before)
    record_page(user, URL, "<p>会議は大阪です。<p>\x1b[2J", "20260103", components=after, title="\x1b[2J")
    record_page(user, URL, exchange(URL, None, "20260104", status=None, error="offline"), "20260104")

    shown = revoir("diff", URL).stdout.decode()
    assert "会議は[-東京-]{+大阪+}です。" in shown
    assert "\x1b" not in shown
    found = revoir.json("diff", URL, "20260101", "20260103")
    assert [(one["change"], one["url"].removeprefix(URL)) for one in found["components"]] == [
        ("changed", ""),
        ("changed", "a.css"),
        ("removed", "gone.png"),
        ("added", "new.png"),
    ]
    assert b"The text is the same." in revoir("diff", URL, "20260101", "20260102").stdout
    assert b"first seen" in revoir("diff", URL, "2020", "2026", expect=1).stderr
    assert b"two moments" in revoir("diff", URL, "2026", expect=2).stderr

    rows = revoir.json("timeline", URL)
    assert [[version["number"] for version in row["versions"]] for row in rows] == [[1, 2], [3], []]
    assert rows[2]["failures"][0]["problem"] == "offline"
    assert b"2 versions alike, 2 visits" in revoir("timeline", URL).stdout


def test_moments_name_states_and_the_start_of_a_visit_names_the_visit(user, revoir):
    for day in (1, 2):
        visit = record_page(user, URL, "<p>Account", f"2026010{day}", rendering="<p>One moment")
        with Recorder(user) as recorder:
            for minute in (1, 2):
                recorder.rendering(Rendering(f"<p>Balance {day}{minute}", at(f"2026010{day}000{minute}")), visit)

    assert b"[-11-]{+12+}" in revoir("diff", URL, "202601010001", "202601010002").stdout
    assert b"[-12-]{+22+}" in revoir("diff", URL, "20260101000000", "20260102000000").stdout
