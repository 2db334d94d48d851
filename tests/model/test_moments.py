import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, describe_range, exact_stamp, human_time, published, rfc3339
from revoir.model.moments.parsing import parse_moment, parse_period

NOW = parse_period("20261105120000")[0]  # A Thursday; 13:00 in Paris.
pytestmark = pytest.mark.usefixtures("in_paris")


@pytest.mark.parametrize(
    ("typed", "until"),
    [
        ("2026", "2026-12-31T23:59:59.999999Z"),
        ("202602", "2026-02-28T23:59:59.999999Z"),
        ("19961102", "1996-11-02T23:59:59.999999Z"),
        ("20261102140506", "2026-11-02T14:05:06.999999Z"),
        ("20261102140506123", "2026-11-02T14:05:06.123999Z"),
        ("20261102140506123456", "2026-11-02T14:05:06.123456Z"),
        ("２０２６１１０２", "2026-11-02T23:59:59.999999Z"),
        ("2026-11", "2026-11-30T22:59:59.999999Z"),
        ("2026-11-02", "2026-11-02T22:59:59.999999Z"),
        (" 2026-11-02  14:05 ", "2026-11-02T13:05:59.999999Z"),
        ("2026-07-02 14:05", "2026-07-02T12:05:59.999999Z"),
        ("2026-11-02T14:05:06Z", "2026-11-02T14:05:06.999999Z"),
        ("2026-11-02T14:05:06.000012Z", "2026-11-02T14:05:06.000012Z"),
        ("2026-11-02T14:05:06+09:00", "2026-11-02T05:05:06.999999Z"),
        ("2026-11-02 14:05 UTC+2", "2026-11-02T12:05:59.999999Z"),
        ("2026/11/2", "2026-11-02T22:59:59.999999Z"),
        ("2026年11月2日", "2026-11-02T22:59:59.999999Z"),
        ("2 Nov 2026", "2026-11-02T22:59:59.999999Z"),
        ("NOVEMBER 2nd, 2026 2:05 pm", "2026-11-02T13:05:59.999999Z"),
        ("June 2002", "2002-06-30T21:59:59.999999Z"),
        ("24 Dec", "2025-12-24T22:59:59.999999Z"),
        ("25/11/2026", "2026-11-25T22:59:59.999999Z"),
        ("11/11/2026", "2026-11-11T22:59:59.999999Z"),
        ("09:30", "2026-11-05T08:30:59.999999Z"),
        ("Yesterday", "2026-11-04T22:59:59.999999Z"),
        ("yesterday 14:05", "2026-11-04T13:05:59.999999Z"),
        ("last week", "2026-11-01T22:59:59.999999Z"),
        ("3 weeks ago", "2026-10-15T11:00:00.000000Z"),
        ("an hour ago", "2026-11-05T11:00:00.000000Z"),
        ("now", "2026-11-05T12:00:00.000000Z"),
        ("Mon, 02 Nov 2026 14:05:06 GMT", "2026-11-02T14:05:06.999999Z"),
        ("Sunday, 06-Nov-94 08:49:37 GMT", "1994-11-06T08:49:37.999999Z"),
    ],
)
def test_a_moment_is_the_end_of_the_period_it_names(typed, until):
    assert rfc3339(parse_moment(typed, current=NOW).until) == until


@pytest.mark.parametrize(
    "typed", ["02/11/2026", "2.11.2026", "02-11-26 14:05", "2/11", "13/11/12", "2026-11-02 9:00 IST"]
)
def test_an_ambiguous_moment_says_so(typed):
    with pytest.raises(BadInputError, match="ambiguous"):
        parse_moment(typed)


@pytest.mark.parametrize("typed", ["", "soon", "20261", "20261332", "2026-02-30", "0000", "9" * 200, "2027-2026"])
def test_nonsense_is_refused(typed):
    with pytest.raises(BadInputError):
        parse_moment(typed)


@pytest.mark.parametrize("typed", ["20260101-202603", "20260101..202603", "20260101 to 202603"])
def test_a_range_runs_from_the_start_of_one_period_to_the_end_of_another(typed):
    moment = parse_moment(typed)
    assert (exact_stamp(moment.since), exact_stamp(moment.until)) == ("20260101000000000000", "20260331235959999999")


@given(st.integers(0, 2**52))
def test_every_printed_time_reads_back(when):
    assert parse_moment(exact_stamp(when)).until == parse_moment(rfc3339(when)).until == when


WORDS = st.sampled_from(
    [*"0129-/:. +", "2026", "99999", "nov", "ago", "years", "t", "z", "pm", "yesterday", "inf", "e9"]
)


@given(st.text() | st.lists(WORDS).map("".join))
def test_any_text_gives_a_moment_or_our_own_error(text):
    try:
        moment = parse_moment(text)
    except BadInputError:
        return
    assert moment.since <= moment.until


@pytest.mark.parametrize("claim", [None, "junk", "Thu, 01 Jan 1970 00:00:01 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_an_impossible_last_modified_gives_the_time_seen(claim):
    assert published(claim, NOW) == NOW


def test_published_is_last_modified():
    assert exact_stamp(published("Mon, 02 Nov 2026 14:05:06 GMT", NOW)) == "20261102140506000000"


def test_times_for_people():
    shown = [human_time(parse_period(digits)[0], NOW) for digits in ("202611051000", "202611031305", "202601021000")]
    assert shown == ["Today 11:00", "Tuesday 14:05", "2 Jan 2026 11:00"]


@pytest.mark.parametrize("typed", ["the last 7 days", "last 7 days", "the past week", "The last week", "past 1 week"])
def test_a_recent_stretch_runs_up_to_now(typed):
    current = parse_period("20260610120000")[0]
    assert parse_period(typed, current) == (parse_period("20260603120000")[0], current)


def test_a_range_is_spelt_out_with_its_zone():
    assert describe_range(*parse_period("2026-12-24 14:00")) == (
        "from Thursday 24 December 2026 14:00:00 to 14:00:59 UTC+01:00"
    )
    assert describe_range(*parse_period("October 2026")) == (
        "from Thursday 1 October 2026 00:00:00 UTC+02:00 to Saturday 31 October 2026 23:59:59 UTC+01:00"
    )
    assert describe_range(NOW, END) == "since Thursday 5 November 2026 13:00:00 UTC+01:00"
    assert describe_range(BEGINNING, END) == "at any time"
