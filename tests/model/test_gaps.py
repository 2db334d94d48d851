import pickle

from hypothesis import given
from hypothesis import strategies as st

from revoir.model.gaps import BodyLimitError, Cause, Gap, is_abort


@given(st.sampled_from(Cause), st.text().map(str.strip), st.booleans())
def test_a_gap_comes_back_from_its_code(cause, detail, at_upstream_proxy):
    gap = Gap(cause, detail, at_upstream_proxy)
    assert Gap.from_code(gap.code) == pickle.loads(pickle.dumps(gap)) == gap


def test_a_code_from_a_later_release_is_shown_as_it_is():
    assert str(Gap.from_code("not-yet-known 7")) == "not-yet-known 7"


def test_only_a_cancelled_request_is_an_abort():
    errors = ["net::ERR_ABORTED", "NS_BINDING_ABORTED", "net::ERR_CONNECTION_ABORTED"]
    assert [is_abort(Gap.from_browser(error)) for error in errors] == [True, True, False]
    assert not is_abort(Gap(Cause.CONNECTION_FAILED, "software caused connection aborted"))


def test_a_limit_reads_well_as_an_error():
    assert str(BodyLimitError(Cause.OVER_BODY_LIMIT, "4 GiB")) == "the body is over the limit of 4 GiB"
