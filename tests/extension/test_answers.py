"""What the host remembers of answers, for the pages that take one from memory."""

import asyncio
from types import SimpleNamespace

from revoir.model.http.body import Body
from revoir.model.moments import now
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit
from revoir.record.extension.access import ExtensionAccess
from revoir.record.extension.answers import KnownAnswers
from revoir.record.extension.gathering import Gatherer
from revoir.record.extension.uses import Lacking
from revoir.record.recorder import Recorder
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.open_visit import Claim, TabVisit
from tests.support.archives import record_exchanges

URL = "https://example.org/now.png"


def test_an_answer_is_not_taken_for_that_of_a_later_request(archive):
    answers = KnownAnswers(lambda: archive)
    answers.note_request(URL, 1)
    answers.remember(Exchange(Request(URL), 1, Kind.IMAGE, 200, (("ETag", '"red"'),), Body(b"red")))
    assert [step.body.read() for step in answers.recent_steps(URL)] == [b"red"]
    answers.note_request(URL, 2)
    assert list(answers.recent_steps(URL)) == []


FONT, PICTURE, MOVED, NAMED = (f"https://cdn.example/{name}" for name in ("a.ttf", "a.png", "moved.ttf", "named.png"))
HEADERS = (("ETag", '"1"'),)


async def asked_of_browser(recorder, answers, tab, page):
    """While the bodies of one page are gathered. Every fetch succeeds, and no cache or capture has anything."""
    asked = []
    results = {
        "Page.enter": {"isEntered": True},
        "Page.getUsed": {"uses": [{"url": MOVED, "kind": "css", "status": 200}, {"url": NAMED, "isNamed": True}]},
        "Page.getShownParts": {"parts": {}},
        "Page.fetchAgain": {"status": 200, "headers": [], "data": "YQ=="},
    }

    async def call(method, url=None, urls=(), **_):
        asked.append((method.removeprefix("Page."), *filter(None, (url, *urls))))
        return results.get(method, {})

    root = SimpleNamespace(call=call, connection=SimpleNamespace(now=now, spawn=asyncio.create_task))
    gatherer = Gatherer(ExtensionAccess(root, tab, str, None), recorder, answers)
    document = OpenDocument("", TabVisit(recorder), recorder.allows)
    document.url = page
    document.visit.begin(Visit(page, now(), Via.EXTENSION))
    document.visit.page_loaded()
    for url, kind in ((FONT, Kind.FONT), (PICTURE, Kind.IMAGE)):
        answer = Exchange(Request(url), now(), kind, 200, HEADERS)
        gatherer.add(Lacking(answer, document.visit, Claim(Role.COMPONENT), None, [url], from_cache=False))
    gatherer.start(document, list, lacks_source=False)
    await gatherer.idle()
    return asked


def test_what_a_site_can_notice_depends_only_on_its_own_past_in_that_tab(user, archive):
    answers = KnownAnswers(lambda: archive)
    with Recorder(user) as recorder:

        def asked(tab, page):
            return asyncio.run(asked_of_browser(recorder, answers, tab, page))

        first = asked(1, "https://a.example/")
        assert {("fetchAgain", FONT), ("fetchAgain", MOVED), ("fetch", PICTURE), ("getShownParts", PICTURE)} <= {*first}
        assert [one for one in asked(1, "https://a.example/next") if "fetchAgain" in one or FONT in one] == []
        answers.by_session.note_missed(1, FONT, now())
        assert ("fetch", FONT) in asked(1, "https://a.example/"), "The browser may have a later one."

        pictures = [Exchange(Request(url), now(), Kind.IMAGE, 200, HEADERS, Body(b"a")) for url in (PICTURE, NAMED)]
        record_exchanges(user, *pictures)
        for known in (*pictures, Exchange(Request(MOVED), now(), Kind.FONT, 302, (("Location", FONT),), Body())):
            answers.remember(known)
        assert asked(2, "https://a.example/") == asked(1, "https://b.example/") == first
