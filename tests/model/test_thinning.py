import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, HOUR
from revoir.model.retention.thinning import (
    DEFAULT_POLICY,
    Seen,
    parse_policy,
    parse_thinning,
    refuse_ambiguous_span,
    thinned,
    thinning_for,
)

MIDNIGHT = 20_000 * DAY
NOW = MIDNIGHT + 12 * HOUR
TIERS = parse_policy(DEFAULT_POLICY)
TIMES = st.builds(
    lambda day, minute: NOW - day * DAY - minute * HOUR // 60, st.sampled_from([0, 1, 7, 30]), st.integers(0, 900)
)
VISITS = st.lists(st.tuples(st.booleans(), TIMES), min_size=1, max_size=60).map(
    lambda rows: [Seen(*row, number) for number, row in enumerate(rows)]
)


def kept(visits, days_later=0):
    return sorted({*visits} - {*thinned(visits, TIERS, NOW + days_later * DAY, MIDNIGHT + days_later * DAY)})


def slot(visit):
    if visit.started >= MIDNIGHT:
        return "visit", visit.id
    return ("hour", visit.started // HOUR) if visit.started >= NOW - 7 * DAY else ("day", visit.started // DAY)


@given(VISITS)
def test_each_step_keeps_one_visit_that_loaded_and_the_latest_stays(visits):
    left = kept(visits)
    latest = max(visits, key=lambda visit: (visit.started, visit.id))
    assert latest in left
    assert set(map(slot, left)) == set(map(slot, visits))
    assert {slot(v) for v in left if v.has_loaded} == {slot(v) for v in visits if v.has_loaded}
    others = [slot(visit) for visit in left if visit != latest]
    assert len(others) == len(set(others))


@given(VISITS, st.integers(0, 10))
def test_thinning_often_keeps_what_thinning_once_would(visits, days):
    assert kept(kept(visits), days) == kept(visits, days)


@pytest.mark.parametrize("text", ["all today", "daily for 7 days, hourly", "all for 7, daily", "hourly, daily", "some"])
def test_a_policy_that_is_unclear_is_refused(text):
    with pytest.raises(BadInputError):
        parse_policy(text)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("a.test", "all visits of today, then one visit every hour for 7 days, then one visit every day for ever"),
        ("a.test all for 1 week then monthly", "all visits for 7 days, then one visit every 30 days for ever"),
        (
            "a.test keep all for 1,5 h; one per day forever",
            "all visits for 90 minutes, then one visit every day for ever",
        ),
        (
            "a.test every hour for the last two weeks, and then every 3 days",
            "one visit every hour for 14 days, then one visit every 3 days for ever",
        ),
    ],
)
def test_a_policy_in_words(typed, words):
    assert parse_thinning(typed).description == f"the site a.test with its subdomains, to keep {words}"


@pytest.mark.parametrize(
    "policy",
    [
        "all for 6m, daily",
        "all for the last 6 M, daily",
        "all for 1y6m, daily",
        "every 15m for 6m, daily",
        "all for 7 days, daily for 6m, weekly",
    ],
)
def test_a_span_that_may_be_months_is_refused_or_else_read_as_months(policy):
    thinning = parse_thinning(f"a.test {policy}")
    assert thinning.tiers[-2].span >= 180 * DAY
    with pytest.raises(BadInputError, match="“6 minutes” or “6 months”"):
        refuse_ambiguous_span(thinning)


@pytest.mark.parametrize("policy", ["every 30m", "all for 1h 30m, daily", "all for 30m, hourly for 7 days, daily"])
def test_m_is_minutes_where_months_would_delete_more_or_make_no_sense(policy):
    refuse_ambiguous_span(thinning := parse_thinning(f"a.test {policy}"))
    assert thinning.tiers == parse_policy(policy.replace("30m", "30 min"))


def test_a_policy_for_one_port_spares_the_others():
    port = parse_thinning("localhost:8080 daily")
    assert port.covers("http://localhost:8080/x") and not port.covers("http://localhost:3000/x")
    assert parse_thinning(str(port)) == port


def test_the_most_specific_policy_applies():
    site, sub, page = thinnings = [*map(parse_thinning, ["WWW.a.test", "b.a.test Weekly", "a.test/x every 5 min"])]
    urls = ["https://a.test/", "https://c.b.a.test/x", "https://a.test/x", "https://aa.test/"]
    assert [thinning_for(url, thinnings) for url in urls] == [site, sub, page, None]
    assert [parse_thinning(str(each)) for each in thinnings] == thinnings
