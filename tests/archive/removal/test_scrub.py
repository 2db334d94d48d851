"""Writing every table anew while others go on writing."""

import random
from collections import Counter

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.salvage.building import build
from revoir.archive.check.verify import verify
from revoir.archive.db import database
from revoir.archive.removal import scrub
from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Provenance, Request, Role, Via, Visit
from tests.support.archives import delete_pages, record_page

_PLAN = "EXPLAIN QUERY PLAN "
_BEING_COPIED = "SELECT tbl_name FROM sqlite_schema WHERE name = 'twin_insert'"


def contents(archive):
    db = archive.database
    sql = f"{scrub._TABLES} AND name != 'twin' AND name NOT LIKE '%chunks'"
    return {table: sorted(db.run(f"SELECT * FROM {table}"), key=repr) for table, _ in db.run(sql)}


def change_something(archive, chance):
    page_ids = archive.pages.ids()
    if chance.random() < 0.3 and len(page_ids) > 3:
        delete_pages(archive, [chance.choice(page_ids)])
    elif chance.random() < 0.3:
        archive.annotations.tag([chance.choice(page_ids)], [chance.choice("abc")])
    else:
        visit = Visit(
            url := f"https://a.test/{chance.randrange(9)}", now(), Via.BROWSER, provenance=Provenance("a", "b")
        )
        source = Exchange(Request(url), now(), Kind.DOCUMENT, 200, body=Body(chance.randbytes(1)))
        with archive.write() as writer:
            writer.visit(visit)
            writer.exchange(source, visit.uid, Role.SOURCE)


@pytest.fixture
def tiny_steps(user, monkeypatch):
    monkeypatch.setattr(scrub, "_ROWS_AT_ONCE", 4)
    monkeypatch.setattr(database, "_TURN_SECONDS", 0)
    for number in range(6):
        record_page(user, f"https://a.test/{number}", f"page {number}")


@pytest.mark.parametrize("seed", range(2))
def test_no_step_loses_or_brings_back_what_is_written_between_steps(user, tiny_steps, archive, seed):
    chance, steps = random.Random(seed), Counter()
    with Archive.open(user.archive_path) as other:
        expected = contents(other)
        for _ in scrub.rewrite_tables(archive.database):
            steps[table := other.database.value(_BEING_COPIED)] += 1
            if table and steps[table] <= 3:
                assert contents(other) == expected
                change_something(other, chance)
                expected = contents(other)
        assert contents(archive) == expected and list(verify(other)) == []
    assert archive.database.run("SELECT name FROM sqlite_schema WHERE name LIKE 'twin%'") == []


def test_no_read_takes_in_all_chunks_while_they_are_moving(user, tiny_steps, archive):
    db, large, statements = archive.database, random.Random(0).randbytes(5_000_000), {}
    with db.transaction():
        body_id = archive.bodies.put(Body(large))
    next(scrub.rewrite_tables(db))
    db.connection.exec_trace = lambda _, sql, bindings: statements.update({sql: bindings}) or True
    assert archive.bodies.read(body_id) == large and list(verify(archive)) == []
    db.connection.exec_trace = None
    plans = [step[3] for sql, given in statements.items() if "chunks" in sql for step in db.run(_PLAN + sql, given)]
    assert any("old_chunks" in step for step in plans) and "SCAN old_chunks" not in plans


def test_a_twin_that_a_crash_leaves_is_no_damage_and_is_dropped(user, tiny_steps, archive, tmp_path):
    db, before = archive.database, contents(archive)
    for _ in scrub.rewrite_tables(db):
        if db.value(_BEING_COPIED) == "visits":
            break
    assert list(verify(archive)) == []
    db.run("PRAGMA wal_checkpoint(TRUNCATE)")
    (draft := tmp_path / "workshop" / "draft" / "archive.sqlite").parent.mkdir(parents=True)
    assert not build(user.archive_path, None, draft).losses
    list(scrub.rewrite_tables(db))
    assert contents(archive) == before and not db.value("SELECT 1 FROM sqlite_schema WHERE name LIKE 'twin%'")
