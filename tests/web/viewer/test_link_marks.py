"""A link's mark comes from one query for all links, and must say what a click on it does."""

import random

import pytest

from revoir.archive.archive import Archive
from revoir.model.moments.parsing import parse_moment
from revoir.model.values import Kind, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from revoir.replay.rewrite.document import LinkState
from revoir.replay.scope import ReplayScope
from tests.support.archives import at, exchange

PATHS = ("a", "b", "c", "d?token=secret0123456789", "e#/route", "e")
URLS = [origin + path for origin in ("https://a.test/", "http://www.a.test/") for path in PATHS]


def browse(user, chance):
    visits = []
    with Recorder(user) as recorder:
        for year in range(2010, 2018):
            url, asked, started = *chance.choices(URLS, k=2), at(str(year))
            via = chance.choice([Via.BROWSER, Via.BROWSER, Via.HISTORY])
            visit = Visit(url, started, via, led_by=chance.choice([None, *visits]))
            recorder.visit(visit)
            visits.append(visit.uid)
            if via is Via.BROWSER and asked != url and chance.random() < 0.5:
                moved = exchange(asked, b"", started, kind=Kind.DOCUMENT, status=301, headers={"Location": url})
                recorder.exchange(moved, visit, Role.EXTRA)
            if via is Via.BROWSER:
                recorder.exchange(exchange(url, "<p>", started + 1, kind=Kind.DOCUMENT), visit, Role.SOURCE)


def state_of_click(scope, url):
    link = scope.link(url)
    if link is None or not link.visit.via.brings_content:
        return LinkState.STORED if url in scope.loaded else LinkState.NOT_STORED
    return LinkState.LATER if link.later else LinkState.STORED


@pytest.mark.parametrize(
    "seed", [*range(12), 56, 63, 128, 131]
)  # The last four draw rare orders of redirects and routes.
def test_marks_agree_with_clicks(user, seed):
    browse(user, random.Random(seed))
    with Archive.open(user.archive_path) as archive:
        scopes = [ReplayScope.of_visit(Resolver(archive), archive.visits.get(number)) for number in range(1, 9)]
        for scope in (*scopes, ReplayScope(Resolver(archive), parse_moment("2013"))):
            assert scope.link_states(URLS) == {url: state_of_click(scope, url) for url in URLS}, scope.name
