import random

import pytest

from revoir.archive.bodies.compact import compact
from revoir.archive.removal import purge
from revoir.archive.statistics.space import disk_bytes, totals
from revoir.model.retention.purge import Weights
from tests.support.archives import exchange, record_exchanges, record_page


def noise(seed, size=100_000):
    return random.Random(seed).randbytes(size)


def page_id(archive, url):
    return archive.database.value("SELECT id FROM pages WHERE url = ?", (url,))


@pytest.mark.parametrize("seed", range(3))
def test_each_step_frees_what_the_preview_said(user, archive, seed):
    chance = random.Random(seed)
    for number in range(8):
        shared = {f"https://a.test/{each}.png": noise(each) for each in chance.sample(range(8), 2)}
        url, seen = f"https://a.test/{number % 6}", f"202{number % 5}"
        record_page(user, url, f"<p>{number}", seen, components=shared, rendering=f"<p>seen {number}")
    record_exchanges(user, *(exchange(f"https://api.test/{n % 2}", noise(n), f"201{n}") for n in range(6, 10)))
    archive.annotations.pin([page_id(archive, "https://a.test/0")])
    plan, before = purge.plan(archive, purge.ranking(archive, Weights())), disk_bytes(user.archive_path)
    assert plan.is_exact and len(plan.steps) == 7
    for candidate, freed, *_ in plan.steps:
        stored = totals(archive).stored_body_bytes
        assert list(purge.purge(archive, [candidate])) == [candidate]
        assert stored - totals(archive).stored_body_bytes == freed
    assert totals(archive).stored_body_bytes == purge.protected_bytes(archive)
    assert before - disk_bytes(user.archive_path) > 0.9 * plan.freed


def test_the_preview_allows_for_deltas_that_are_stored_anew(user, archive):
    for number in range(8):
        record_page(
            user, f"https://a.test/{number}", noise(0, 50_000).hex() + noise(number + 1, 3000).hex(), f"201{number}"
        )
    compact(archive)
    assert archive.database.value("SELECT count(base_id) FROM bodies")
    pages = sorted(purge.ranking(archive, Weights()), key=lambda page: page.id)
    assert purge.plan(archive, pages).freed == totals(archive).stored_body_bytes
    plan, stored = purge.plan(archive, pages[:4]), totals(archive).stored_body_bytes
    purge.purge(archive, plan.candidates)
    assert stored - totals(archive).stored_body_bytes == plan.freed


def test_what_is_annotated_after_the_preview_stays(user, archive):
    urls = [f"https://a.test/{name}" for name in ("pinned", "tagged", "noted", "plain")]
    for url in urls:
        record_page(user, url)
    record_exchanges(user, exchange(urls[0], "fetched by a script"))
    candidates = purge.ranking(archive, Weights())
    archive.annotations.pin([page_id(archive, urls[0])])
    archive.annotations.tag([page_id(archive, urls[1])], ["keep"])
    archive.annotations.write_note(page_id(archive, urls[2]), "Keep")
    assert [each.url for each in purge.purge(archive, candidates)] == urls[3:]
    assert (totals(archive).pages, totals(archive).exchanges) == (3, 4)
    assert not purge.ranking(archive, Weights())
