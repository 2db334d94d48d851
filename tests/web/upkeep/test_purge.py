import random
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from revoir.archive.statistics.space import totals
from revoir.model.moments import DAY, exact_stamp, now
from revoir.record.intake.quota import plan_for_quota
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


def fields(reply, *, pressed=None):
    """What a browser would send from the page's posted form."""
    page = LexborHTMLParser(reply.text)
    sent = {box.attributes["name"]: box.attributes["value"] or "" for box in page.css("main input[type=hidden]")}
    return sent | ({pressed: page.css_first(f"button[name={pressed}]").attributes["value"]} if pressed else {})


def heading(reply):
    return LexborHTMLParser(reply.text).css_first("main h1").text()


def test_the_suggested_amount_takes_just_the_pages_that_the_quota_needs(user, archive, client):
    for number in range(12):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(196_000), f"20{number + 10}")
    for quota in ("1.2 MB", "1.6 MB", "2 MB", "2.4 MB"):
        user.change_settings(quota=quota)
        suggested = LexborHTMLParser(client.navigate("/purge").text).css_first("[name=free]").attributes["value"]
        needed = " ".join(each.key for each in plan_for_quota(user, archive).candidates)
        assert chosen(client.navigate(f"/purge?{urlencode({'free': suggested})}")) == [needed]


def test_a_preview_spells_out_its_filter_and_spares_what_is_visited_after_it(user, archive, client):
    for name in "ab":
        record_page(user, f"https://a.test/{name}", "<p>Old", "2001")
    asked = {"action": "purge", "all_matching": "1", "where": "last_visit before 2002-06-03 12:00"}
    preview = client.post("/selection", urlencode(asked))
    assert heading(preview).startswith("Purge 2 URLs: the pages where the last visit was before Monday 3 June 2002 12:")
    record_page(user, "https://a.test/a", "<p>New", exact_stamp(now() + DAY))
    assert "visited since the preview: 1 URL" in client.post("/purge", urlencode(fields(preview))).text
    assert [page.url for page in archive.pages.list()] == ["https://a.test/a"]


def test_a_thinning_policy_is_saved_only_as_it_was_previewed(user, archive, client):
    for hour in (10, 11, 12):
        record_page(user, "https://a.test/", f"<p>{hour}", f"20200101{hour}")
    preview = client.post("/settings", urlencode({"thinning": "a.test daily", "person": "Ada"}))
    assert "That deletes 2 visits" in heading(preview) and 'value="Ada"' in preview.text
    agreed = {"agreed": fields(preview, pressed="agreed")["agreed"], "person": "Ada"}
    assert "every 7 days" in heading(client.post("/settings", urlencode(agreed | {"thinning": "a.test weekly"})))
    assert (user.settings().thinning, user.settings().person) == ((), "")
    assert client.post("/settings", urlencode(agreed | {"thinning": "a.test daily"})).status == 303
    assert (user.settings().thinning, user.settings().person) == (("a.test daily",), "Ada")


def test_a_policy_for_minutes_or_months_comes_back_as_typed(user, client):
    reply = client.post("/settings", urlencode({"thinning": "a.test all for 6m, daily"}))
    assert (reply.status, user.settings().thinning) == (400, ())
    assert "“6 minutes” or “6 months”" in reply.text and "a.test all for 6m, daily" in reply.text


def test_a_quota_that_would_begin_an_automatic_purge_is_previewed(user, archive, client):
    for number in range(6):
        record_page(user, f"https://a.test/{number}", random.Random(number).randbytes(300_000), f"201{number}")
    assert client.post("/settings", urlencode({"quota": "1 MB"})).status == 303
    preview = client.post("/settings", urlencode({"purge": "automatic"}))
    assert heading(preview).startswith("An automatic purge at a quota of 1.0 MB") and "a.test/0" in preview.text
    assert user.settings().purge == "manual"
