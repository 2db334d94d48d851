import random

import pytest

from revoir.archive.archive import Archive
from revoir.archive.bodies import deltas
from revoir.archive.bodies.bases import Bases
from revoir.archive.bodies.compact import compact
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits
from revoir.model.errors import NotStoredError
from tests.archive.test_compact import URL, record, record_versions, versions


@pytest.mark.parametrize("seed", range(3))
def test_reads_stay_exact_and_the_room_holds_while_chains_change(user, archive, seed):
    chance, room = random.Random(seed), 200_000
    bodies = dict(enumerate(versions(60, 2000), 1))
    record(user, [(URL + chance.choice(["", "", str(number)]), data) for number, data in bodies.items()])
    compact(archive)
    with Archive.open(user.archive_path, bases=(bases := Bases(room))) as reading:
        for gone in chance.sample(sorted(bodies), 40):
            for body_id in chance.choices(sorted(bodies), k=10):
                start = chance.randrange(2000)
                assert b"".join(reading.bodies.stream(body_id, start)) == bodies[body_id][start:]
            assert 0 < bases.kept_bytes <= room
            delete_visits(archive, [gone])
            del bodies[gone]
            with pytest.raises(NotStoredError):
                reading.bodies.read(gone)
            compact(archive)


def test_a_chain_is_decoded_only_as_far_as_a_kept_base(user, archive, monkeypatch):
    bodies, decoded, decode = record_versions(user, 10), [], deltas._decode
    compact(archive)
    monkeypatch.setattr(deltas, "_decode", lambda *link: decoded.append(link) or decode(*link))
    with Archive.open(user.archive_path, bases=Bases()) as reading:
        for body_id, frames in ((8, 8), (8, 1), (3, 0), (10, 3)):
            decoded.clear()
            assert reading.bodies.read(body_id) == bodies[body_id - 1]
            assert len(decoded) == frames


def test_a_kept_base_does_not_hide_its_damage_from_verify(user, archive):
    record_versions(user, 3)
    compact(archive)
    with Archive.open(user.archive_path, bases=Bases()) as reading:
        reading.bodies.read(3)
        archive.database.run("UPDATE chunks SET data = substr(data, 1, 100) WHERE body_id = 1")
        assert list(verify(reading)) == list(verify(archive)) != []
