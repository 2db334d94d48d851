from revoir.model import limits
from revoir.model.moments import LATEST
from revoir.model.values import Request
from revoir.replay.resolver import Resolver
from revoir.replay.window.answers import stored
from tests.support.archives import exchange, record_exchanges

URL = "https://a.test/film.webm"


def test_a_body_over_the_limit_is_a_gap_but_still_plays_in_pieces(user, archive, monkeypatch):
    monkeypatch.setattr(limits, "WINDOW_BODY_BYTES", 3 * limits.MIB)
    record_exchanges(user, exchange(URL, bytes(4 * limits.MIB)))
    resolver, request = Resolver(archive), Request(URL, headers=(("Range", "bytes=0-"),))
    found = resolver.resolve(request, LATEST)
    whole, piece = stored(resolver, request, found), stored(resolver, request, found, is_media=True)
    assert (whole.status, whole.gap.label) == (None, "missing")
    assert (piece.status, len(piece.body), piece.gap) == (206, 2 * limits.MIB, None)
