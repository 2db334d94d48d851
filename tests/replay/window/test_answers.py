from revoir.model import limits
from revoir.model.moments import LATEST
from revoir.model.values import Request
from revoir.replay.resolver import Resolver
from revoir.replay.window.answers import stored
from revoir.replay.window.chosen_ids import with_chosen_ids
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


def test_what_the_page_creates_keeps_the_random_name_that_it_chose():
    old, new, own = (f"{digit * 8}-1111-4111-8111-{digit * 12}" for digit in "abc")
    answer = f'{{"id": "{own}", "path": "work/%s", "notebook": {{"path": "work/%s"}}}}'.encode()
    recorded = answer % (old.encode(), old.encode())
    assert with_chosen_ids(recorded, f'{{"path": "work/{new}"}}'.encode()) == answer % (new.encode(), new.encode())
    for other in (f'{{"path": "play/{new}"}}', f'{{"name": "work/{new}"}}', f'["{new}"]', f"path={new}", "[" * 9999):
        assert with_chosen_ids(recorded, other.encode()) == recorded
