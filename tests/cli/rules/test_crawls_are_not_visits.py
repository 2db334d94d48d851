import pytest

from revoir.model.values import Via
from tests.support.archives import record_page


@pytest.fixture(autouse=True)
def _a_visit_then_two_crawls(user):
    for hour, via in ((10, Via.BROWSER), (11, Via.CRAWL), (12, Via.CRAWL)):
        record_page(user, "https://a.test/", f"<p>{hour}", f"20200101{hour}", via=via)


def test_thinning_never_drops_a_visit_for_a_crawl(revoir, archive):
    said = revoir("thin", "a.test", "--yes").stderr
    assert b"deletes 1 crawl now" in said
    assert b"Deleted 1 crawl." in said
    assert [(page.visits, page.versions) for page in archive.pages.list()] == [(1, 2)]


def test_forgetting_counts_them_apart(revoir):
    done = revoir("forget", "a.test", "--yes")
    assert b"1 visit and 2 crawls" in done.stdout + done.stderr
