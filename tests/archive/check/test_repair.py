"""Damage to delta chains, which spreads, and to what is derived, which can be mended."""

import pytest

from revoir.archive.bodies.compact import compact
from revoir.archive.check.repair import repair
from revoir.archive.check.verify import verify
from revoir.search.indexer import catch_up
from tests.support.archives import record_page
from tests.support.damage import BASE, DELTA, TEXT, readable

RECORDED = ("bodies", "chunks", "urls", "exchanges", "components", "renderings")


@pytest.fixture(autouse=True)
def pages(user, archive):
    record_page(user, BASE, TEXT, title="Base")
    record_page(user, DELTA, TEXT + " fern", title="Delta")
    record_page(user, "https://b.test/", "other")
    compact(archive)
    assert archive.database.run("SELECT id, base_id FROM bodies WHERE base_id") == [(2, 1)]


def spoil(archive, sql):
    archive.database.run(f"PRAGMA foreign_keys = OFF; {sql}; PRAGMA foreign_keys = ON")


def affected(archive, finding):
    return {url for one in verify(archive) if finding in one.what for url in one.pages}


def contents(archive, tables):
    return [archive.database.run(f"SELECT * FROM {table}") for table in tables]


@pytest.mark.parametrize(
    ("damage", "finding", "urls"),
    [
        ("DELETE FROM chunks WHERE body_id = 1", "hash", {BASE, DELTA}),
        ("UPDATE chunks SET data = zeroblob(length(data)) WHERE body_id = 1", "hash", {BASE, DELTA}),
        ("UPDATE chunks SET data = zeroblob(length(data)) WHERE body_id = 2", "hash", {DELTA}),
        ("UPDATE bodies SET base_id = NULL", "hash", {DELTA}),
        ("UPDATE bodies SET base_id = 2 WHERE id = 1", "chain", {BASE, DELTA}),
        ("DELETE FROM bodies WHERE id = 1", "chain", {DELTA}),
        ("DELETE FROM bodies WHERE id = 1", "gone", {BASE}),
        ("DELETE FROM exchanges WHERE id = 2", "gone", {DELTA}),
    ],
)
def test_lost_content_is_named_and_repair_does_not_hide_it(user, archive, revoir, damage, finding, urls):
    spoil(archive, damage)
    assert affected(archive, finding) == urls
    said = revoir("verify", "--repair").stdout.decode()
    lost = {BASE, DELTA} - readable(user, {BASE: TEXT.encode(), DELTA: TEXT.encode() + b" fern"})
    assert {url for url in (BASE, DELTA) if url in said} == lost <= urls
    assert ("whole" in revoir("verify").stdout.decode()) == (not lost)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("UPDATE pages SET visits = 9, title = 'x', physical_size = 1 WHERE id = 2", "counts"),
        ("DELETE FROM page_bodies WHERE page_id = 2", "bodies a page uses"),
        ("UPDATE versions SET digest = x'00' WHERE page_id = 2", "version"),
        ("DELETE FROM versions WHERE page_id = 2", "gone"),
        ("DELETE FROM appearances WHERE page_id = 2", "search index"),
        (
            "UPDATE texts SET data = x'00' WHERE id = (SELECT text_id FROM appearances WHERE page_id = 2)",
            "search index",
        ),
        ("INSERT INTO text_differences VALUES (2, 2, 1, 1, '{', '')", "differences"),
    ],
)
def test_what_is_derived_is_rebuilt(archive, damage, finding):
    catch_up(archive)
    tables = (*RECORDED, "pages", "page_bodies")
    before = contents(archive, tables)
    spoil(archive, damage)
    assert affected(archive, finding) == {DELTA}
    repair(archive)
    assert not list(verify(archive))
    assert contents(archive, tables) == before


def test_only_repair_mends(archive, revoir):
    spoil(archive, "UPDATE pages SET visits = 9")
    before = contents(archive, (*RECORDED, "pages"))
    assert b"--repair" in revoir("verify", "--deep", expect=1).stderr
    assert contents(archive, (*RECORDED, "pages")) == before
    assert b"whole" in revoir("verify", "--repair").stdout
    assert DELTA.encode() in revoir("search", "fern").stdout
