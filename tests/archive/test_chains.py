import random

import pytest

from revoir.archive.archive import Archive
from revoir.archive.bodies import deltas
from revoir.archive.bodies.compact import compact
from revoir.archive.check.verify import damaged_bodies
from revoir.archive.removal.delete import delete_visits
from revoir.model.errors import NotStoredError
from tests.archive.test_compact import URL, record, record_versions, versions


@pytest.mark.parametrize("seed", range(3))
def test_reads_stay_exact_while_chains_change(user, archive, seed):
    chance = random.Random(seed)
    bodies = dict(enumerate(versions(60, 2000), 1))
    record(user, [(URL + chance.choice(["", "", str(number)]), data) for number, data in bodies.items()])
    compact(archive)
    with Archive.open(user.archive_path) as reading:
        for gone in chance.sample(sorted(bodies), 40):
            for body_id in chance.choices(sorted(bodies), k=10):
                start = chance.randrange(2000)
                assert b"".join(reading.bodies.stream(body_id, start)) == bodies[body_id][start:]
            delete_visits(archive, [gone])
            del bodies[gone]
            with pytest.raises(NotStoredError):
                reading.bodies.read(gone)
            compact(archive)


def test_verify_decodes_no_whole_chain_for_each_body(user, archive, monkeypatch):
    record_versions(user, 20)
    compact(archive)
    decoded, decode = [], deltas.decode
    monkeypatch.setattr(deltas, "decode", lambda *link: decoded.append(link) or decode(*link))
    assert not list(damaged_bodies(archive))
    assert 20 <= len(decoded) < 40
