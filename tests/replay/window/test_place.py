from revoir.model.moments import LATEST
from revoir.model.values import Kind, Request
from revoir.replay.resolver import Resolver
from revoir.replay.window.place import ArchivePlace
from tests.support.archives import at, exchange, record_exchanges, record_page

APP, LIST = "https://app.test/", "https://app.test/api/sessions"


def test_after_a_change_a_poll_skips_the_answers_from_before_it(user, archive):
    look, make = Request(LIST), Request(LIST, "POST", body=b"new")
    steps = [(look, "none"), (look, "none yet"), (make, "made"), (look, "starting"), (look, "running")]
    made = [exchange(LIST, body, at("2026") + n, request=asked, kind=Kind.API) for n, (asked, body) in enumerate(steps)]
    record_exchanges(user, *made, visit=record_page(user, APP))
    place = ArchivePlace(archive, Resolver(archive).page(APP, LATEST))
    answers = [place.resolver.content(place.resolve(one, place.count(one))).read() for one in (look, make, look, look)]
    assert answers == [b"none", b"made", b"starting", b"running"]
