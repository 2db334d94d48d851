import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from revoir.home.instance import Instance
from revoir.model.errors import BrowserError
from tests.support.command import wait_for


def claim(folder, urls, **options):
    with Instance(folder).claim(urls, **options) as first:
        return first


@pytest.mark.parametrize("urls", [[], ["https://a.test/", "https://b.test/é?q=1 2"]])
def test_a_later_instance_hands_its_urls_to_the_first(tmp_path, urls):
    instance = Instance(tmp_path)
    with ThreadPoolExecutor() as pool, instance.claim([]) as first:
        later = pool.submit(claim, tmp_path, urls)
        assert wait_for(lambda: list(instance.take_requests())) == [urls]
        assert (first, later.result()) == (True, False)
    assert not list((tmp_path / "browse.inbox").iterdir())


def test_a_later_instance_takes_over_from_one_that_was_closing(tmp_path):
    instance = Instance(tmp_path)
    with ThreadPoolExecutor() as pool:
        with instance.claim([]):
            later = pool.submit(claim, tmp_path, ["https://a.test/"])
            wait_for(lambda: list(tmp_path.rglob("*.urls")))
        assert later.result() is True
    assert not list(instance.take_requests())


def test_an_instance_that_does_not_answer_is_reported_and_the_urls_are_withdrawn(tmp_path):
    instance = Instance(tmp_path)
    with instance.claim([]):
        with pytest.raises(BrowserError, match="does not answer"):
            claim(tmp_path, ["https://a.test/"], patience=0)
        assert not list(instance.take_requests())


def test_the_ports_of_unfinished_runs_are_kept_until_one_finishes(tmp_path):
    for port in (7386, 40000, 40000):
        Instance(tmp_path).mark_started(port)
    instance = Instance(tmp_path)
    assert (instance.unfinished, instance.unfinished_ports) == (True, [40000, 7386])
    instance.mark_finished()
    assert (instance.unfinished, instance.unfinished_ports) == (False, [])


def test_only_the_owner_can_reach_the_channel(tmp_path):
    Instance(tmp_path)
    assert stat.S_IMODE((tmp_path / "browse.inbox").stat().st_mode) == 0o700
