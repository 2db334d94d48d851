"""The sums of space against adding everything up, however far they lag behind."""

import random
from collections import Counter, defaultdict
from datetime import date

import pytest

from revoir.archive.bodies.compact import Compactor
from revoir.archive.check.repair import repair
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits, remove_exchanges
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.archive.statistics import sums
from revoir.archive.statistics.space import space
from revoir.archive.write.merge import Merger
from revoir.model.addresses.scopes import Scope
from revoir.model.moments import DAY, local_day
from revoir.model.retention.forgetting import ForgetTarget
from revoir.model.values import DroppedText, Kind, Rendering, Role, Via, Visit
from revoir.protocol.calls import Job
from revoir.service import chores
from revoir.upkeep.forgetting import forget
from tests.support.archives import everything_stored, exchange, record_page

TEXT = random.Random(0).randbytes(600).hex()
USES = """SELECT body_id, seen, kind FROM exchanges UNION ALL SELECT body_id, taken, 'rendering' FROM renderings
    UNION ALL SELECT thumbnail_id, taken, 'thumbnail' FROM renderings
    UNION ALL SELECT body_id, seen, 'dropped text' FROM dropped_text"""


def added_up(db):
    uses, sites = defaultdict(list), defaultdict(set)
    for body_id, *use in db.run(USES):
        uses[body_id].append(use)
    for body_id, site in db.run("SELECT body_id, site FROM page_bodies JOIN pages ON id = page_id"):
        sites[body_id].add(site)
    by_site, by_type, by_day = Counter(), Counter(), Counter()
    bodies = db.run("SELECT id, size, stored_size, added FROM bodies")
    for body_id, _, stored_size, added in bodies:
        time, kind = min(uses[body_id], default=(added, "other"))
        by_site["shared by sites" if len(sites[body_id]) > 1 else min(sites[body_id], default="of no page")] += (
            stored_size
        )
        by_type[kind] += stored_size
        by_day[local_day(time)] += stored_size
    logical = sum(size * len(uses[body_id]) for body_id, size, _, _ in bodies)
    counts = (db.value("SELECT count(*) FROM exchanges"), len(bodies), logical, sum(row[1] for row in bodies))
    return by_site, by_type, by_day, counts


def reported(archive):
    found = space(archive, date.today())
    counts = (found.totals.exchanges, found.totals.bodies, found.totals.logical_bytes, found.totals.distinct_bytes)
    return found.sites, found.types, found.added, counts


class History:
    """Few bodies, in any role and on any site, at times that do not come in order."""

    def __init__(self, archive, seed):
        self.archive, self.db, self.chance = archive, archive.database, random.Random(seed)
        self.summing = iter(())

    def text(self):
        return f"{TEXT}{self.chance.randrange(25)}"

    def time(self):
        return self.chance.randrange(-3, 12) * DAY

    def any(self, column, table):
        return self.chance.choice(self.db.run(f"SELECT {column} FROM {table} ORDER BY id") or [(0,)])[0]

    def uid(self):
        return self.any("uid", "visits") or b"gone"

    def visit(self, writer):
        url = f"https://{self.chance.choice('abc')}.test/{self.chance.randrange(3)}"
        continues = self.chance.choice([None, self.uid()])
        writer.visit(Visit(url, self.time(), Via.BROWSER, continues=continues, uid=self.chance.randbytes(16)))

    def exchange(self, writer):
        kind, body = self.chance.choice([Kind.STYLE, Kind.IMAGE]), self.chance.choice([self.text()] * 5 + [None, ""])
        one = exchange(f"https://cdn.test/{self.chance.randrange(4)}", body, self.time(), kind=kind)
        writer.exchange(one, self.chance.choice([None, self.uid(), self.uid()]), Role.COMPONENT)

    def adopt(self, writer):
        writer.adopt(self.uid(), self.any("id", "exchanges"), Role.EXTRA)

    def render(self, writer):
        rendering = Rendering(self.text(), self.time(), self.chance.choice([None, self.text().encode()]))
        if self.chance.random() < 0.5:
            writer.rendering(rendering, self.uid())
        else:
            Merger(writer).merge_rendering(rendering, self.uid())

    def drop_text(self, writer):
        writer.dropped_text(DroppedText(self.text(), self.time()), self.uid())

    def complete(self, writer):
        """As an import does when it learns more of an exchange."""
        sql = "UPDATE exchanges SET kind = 'font', body_id = coalesce(body_id, nullif(?, 0)) WHERE id = ?"
        self.db.run(
            f"{sql} AND id NOT IN (SELECT exchange_id FROM components)",
            (self.any("id", "bodies"), self.any("id", "exchanges")),
        )

    def step(self):
        roll = self.chance.random()
        if roll < 0.5:
            writes = [self.visit, self.exchange, self.exchange, self.adopt, self.render, self.drop_text, self.complete]
            with self.archive.write() as writer:
                self.chance.choice(writes)(writer)
        elif roll < 0.53:
            delete_visits(self.archive, [self.any("id", "visits")])
        elif roll < 0.58:
            with self.db.transaction():
                remove_exchanges(self.archive, [self.any("id", "exchanges")])
        elif roll < 0.61:
            next(Compactor(self.archive).steps(), None)
        elif roll < 0.612:
            repair(self.archive)
        elif next(self.summing, "ended"):
            self.summing = sums.summing_steps(self.db)


@pytest.mark.parametrize("seed", range(6))
def test_they_equal_adding_everything_up(archive, monkeypatch, seed):
    for name in ("_EXCHANGES_AT_ONCE", "_BODIES_AT_ONCE", "_PAGES_AT_ONCE"):
        monkeypatch.setattr(sums, name, 2 + seed)
    history = History(archive, seed)
    for _ in range(600):
        history.step()
        assert reported(archive) == added_up(archive.database)
        loose = [archive.database.run(f"SELECT id FROM exchanges WHERE {one}") for one in (sums.LOOSE, sums.ALL_LOOSE)]
        assert sorted(loose[0]) == sorted(loose[1])
    assert archive.database.value("SELECT count(*) FROM shares") > 10
    assert sums.are_sums_right(archive.database)


@pytest.fixture
def summed(user, archive):
    for site in ("kept", "secret"):
        record_page(user, f"https://{site}.test/", site, components={"https://cdn.test/s.css": "p {}"})
    list(sums.summing_steps(archive.database))


def test_forgetting_leaves_no_site_in_them(user, archive, summed):
    assert archive.database.value("SELECT 1 FROM sums WHERE key = 'secret.test'")
    forget(user, archive, plan_forgetting(archive, ForgetTarget(Scope("secret.test"))))
    assert b"secret.test" not in everything_stored(user)
    assert list(space(archive, date.today()).sites) == ["kept.test"]


@pytest.mark.parametrize(
    "damage",
    ["UPDATE sums SET amount = 1 WHERE kind = 'site'", "UPDATE summed SET exchanges = 0", "DELETE FROM summed"],
)
def test_verify_notices_wrong_sums_and_repair_mends_them(archive, summed, damage):
    archive.database.run(damage)
    assert [one.what for one in verify(archive)] == ["the sums for the statistics of space are wrong"]
    repair(archive)
    assert not list(verify(archive))


def test_the_background_catches_up(user, archive, monkeypatch):
    record_page(user, "https://a.test/")
    monkeypatch.setattr(sums, "_WORTH_CATCHING_UP", 1)
    list(chores._compacting_steps(Job(user, archive)))
    assert archive.database.run("SELECT site FROM shares") == [("a.test",)]
    assert not sums.is_worth_catching_up(archive.database)
