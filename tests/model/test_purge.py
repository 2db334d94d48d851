import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.errors import BadInputError
from revoir.model.moments import DAY
from revoir.model.retention.purge import Candidate, Ranking, Weights, parse_weights, quota_bytes, score

NOW = 20_000 * DAY
PAGES = st.builds(
    Candidate,
    st.just(True),
    st.integers(1),
    st.just(""),
    st.just(""),
    st.integers(0, 10**12),
    st.integers(0, NOW),
    st.integers(1, 10**6),
)
WEIGHT = st.sampled_from([0, 0.1, 1, 2, 50])
WEIGHTS = st.builds(Weights, WEIGHT, WEIGHT, WEIGHT)


@given(PAGES, WEIGHTS)
def test_larger_older_and_rarer_go_first_unless_their_weight_is_zero(page, weights):
    for worse, better, weight in [
        (page._replace(physical_size=2 * page.physical_size + 1), page, weights.size),
        (page._replace(last_visit=page.last_visit - DAY), page, weights.age),
        (page, page._replace(visits=page.visits + 1), weights.visits),
    ]:
        difference = score(worse, weights, NOW) - score(better, weights, NOW)
        assert difference > 0 if weight else difference == 0


@given(st.lists(PAGES, unique_by=lambda page: page.id), WEIGHTS)
def test_the_ranking_is_by_score_whatever_the_order_given(pages, weights):
    order = list(Ranking(pages, weights, NOW))
    assert order == list(Ranking(pages[::-1], weights, NOW))
    assert [score(page, weights, NOW) for page in order] == sorted(
        (score(p, weights, NOW) for p in pages), reverse=True
    )


@pytest.mark.parametrize(("text", "size"), [("None", None), (" 2 GB", 2 * 10**9), ("12.5 %", 125 * 10**6)])
def test_quotas(text, size):
    assert quota_bytes(text, 10**9) == size


@pytest.mark.parametrize("text", ["20", "0", "0%", "101%", "-1 GB", "lots"])
def test_bad_quotas(text):
    with pytest.raises(BadInputError):
        quota_bytes(text, 10**9)


def test_weights():
    assert parse_weights("Size=2, visits 0.5") == Weights(2, 1, 0.5)
    for text in ("size -1", "height 2", "size 0 age 0 visits 0", "age nan"):
        with pytest.raises(BadInputError):
            parse_weights(text)


def test_a_ranking_of_many_runs_is_in_order():
    pages = [Candidate(True, number, f"u{number}", "", number * 7919 % 10_007, NOW, 1) for number in range(10_000)]
    ranking = Ranking(pages, Weights(), NOW)
    assert len(ranking) == len(pages)
    assert list(ranking) == sorted(pages, key=lambda page: -page.physical_size)
