"""Record, compact, purge, forget and reopen in any order, against a list of the visits that should remain."""

import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.archive.check.verify import verify
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.archive.removal.purge import purge, ranking
from revoir.archive.removal.scrub import release_space
from revoir.home.user import User
from revoir.model.addresses.scopes import Scope
from revoir.model.addresses.urls import lookup_key
from revoir.model.retention.forgetting import ForgetTarget
from revoir.model.retention.purge import Weights
from revoir.model.values import Kind, Rendering, Role, Via, Visit
from revoir.upkeep.forgetting import forget
from tests.support.archives import exchange

SITES = ["a.test", "b.test"]
URLS = st.sampled_from([f"https://{site}/{path}" for site in SITES for path in "xy"])
EDITIONS = st.integers(0, 5)
TEXT = random.Random(0).randbytes(2000).hex()


def edition(kind, number):
    """Alike enough to be stored as deltas of each other."""
    return f"{kind}{TEXT[: number * 500]}{number}{TEXT[number * 500 :]}".encode()


class Kept(NamedTuple):
    visit: Visit
    source: bytes
    style: bytes
    rendering: bytes


class LifeCycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.user = User(Path(self.folder.name))
        self.archive = Archive.open(self.user.archive_path)
        self.model = []
        self.time = 0

    def teardown(self):
        self.archive.close()
        self.folder.cleanup()

    @initialize(visits=st.lists(st.tuples(URLS, EDITIONS, EDITIONS), min_size=4, max_size=8))
    def begin(self, visits):
        for visit in visits:
            self.record(*visit)
        self.compact()

    @rule(url=URLS, source=EDITIONS, style=EDITIONS)
    def record(self, url, source, style):
        with self.archive.write() as writer:
            kept = self.add(writer, url, edition("source", source), edition("style", style))
            writer.exchange(exchange(url, kept.source, self.time, kind=Kind.DOCUMENT), kept.visit.uid, Role.SOURCE)
            writer.exchange(exchange("https://cdn.test/s.css", kept.style, self.time), kept.visit.uid, Role.COMPONENT)

    @precondition(lambda self: self.model)
    @rule()
    def move_to_route(self):
        earlier = self.model[-1]
        with self.archive.write() as writer:
            self.add(writer, earlier.visit.url + "/route", earlier.source, earlier.style, earlier.visit.uid)

    def add(self, writer, url, source, style, continues=None):
        self.time += 1
        visit = Visit(url, self.time, Via.BROWSER, dwell_seconds=1, continues=continues)
        self.model.append(kept := Kept(visit, source, style, edition("rendering", self.time % 7)))
        writer.visit(visit)
        writer.rendering(Rendering(kept.rendering.decode(), self.time), visit.uid)
        return kept

    @rule()
    def compact(self):
        compact(self.archive)

    @rule(url=URLS)
    def purge(self, url):
        purge(self.archive, ranking(self.archive, Weights(), [page.id for page in self.archive.pages.spellings(url)]))
        release_space(self.archive)
        self.drop(lambda visit: visit.url == url)

    @rule(url=URLS)
    def forget_page(self, url):
        self.forget(ForgetTarget(keys=frozenset([lookup_key(url)])), lambda visit: visit.url == url)

    @rule(site=st.sampled_from(SITES))
    def forget_site(self, site):
        self.forget(ForgetTarget(Scope(site)), lambda visit: site in visit.url)

    @rule(since=st.integers(0, 12), length=st.integers(0, 3))
    def forget_range(self, since, length):
        self.forget(
            ForgetTarget(since=since, until=since + length), lambda visit: since <= visit.started <= since + length
        )

    def forget(self, target, is_meant):
        forget(self.user, self.archive, plan_forgetting(self.archive, target))
        self.drop(is_meant)

    def drop(self, is_meant):
        self.model = [kept for kept in self.model if not is_meant(kept.visit)]

    @rule()
    def reopen(self):
        self.archive.close()
        self.archive = Archive.open(self.user.archive_path)

    @invariant()
    def holds_exactly_the_model(self):
        db, read = self.archive.database, self.archive.bodies.read
        sql = "SELECT uid, body_id FROM visit_bodies JOIN visits ON visits.id = visit_id"
        wanted = sorted((kept.visit.uid, body) for kept in self.model for body in kept[1:])
        assert sorted((uid, read(body_id)) for uid, body_id in db.run(sql)) == wanted
        assert {read(body_id) for (body_id,) in db.run("SELECT id FROM bodies")} == {body for _, body in wanted}
        assert {page.url for page in self.archive.pages.list()} == {kept.visit.url for kept in self.model}
        assert list(verify(self.archive)) == []


TestLifeCycle = LifeCycle.TestCase
TestLifeCycle.settings = settings(
    max_examples=12, stateful_step_count=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
