"""The limits of what the recorder takes for a secret, or for a page that is still loading."""

import json
import random
from unittest.mock import patch

from benchmarks.faults.child import keep_service_inside, under_cap
from benchmarks.faults.pages import URL
from revoir.archive.archive import Archive
from revoir.formats.importing.importer import Importer
from revoir.model import limits
from revoir.model.limits import MIB
from revoir.model.moments import SECOND
from revoir.model.storage import Area, StorageFound, StorageItem, StorageWritten
from revoir.model.values import Rendering, Request, Role, Via, Visit
from revoir.record.privacy.late_secrets import LateSecrets
from revoir.record.recorder import Recorder
from revoir.replay.states import opening_state
from tests.support.archives import at, exchange


def trials(folder):
    yield from under_cap(folder / "secrets", _secrets)
    yield from under_cap(folder / "ahead", _read_ahead)
    yield from under_cap(folder / "visits", _visits)
    yield from under_cap(folder / "storage", _storage)


def _token(seed, size=20):
    return random.Random(seed).randbytes(size).hex()


def _secrets(user, meter):
    keep_service_inside()
    no_sweep_until_the_end = patch.object(LateSecrets, "work_a_little")
    with no_sweep_until_the_end, Recorder(user) as recorder, Archive.open(user.archive_path) as archive:

        def stored(url, text):
            recorder.exchange(exchange(url, text, content_type="application/json"))
            recorder.flush()
            return archive.bodies.read(archive.exchanges.last(url).body.id).decode()

        def send(url, token):
            recorder.exchange(
                exchange(url, "{}", request=Request(url, headers=(("Authorization", f"Bearer {token}"),)))
            )

        def is_known(url, token):
            return token not in stored(url + token[:4], json.dumps({"echo": token}))

        longer = _token(0, limits.SECRET_BYTES)
        kept = stored(URL + "long", json.dumps({"access_token": longer}))
        assert longer[limits.SECRET_BYTES - 40 : limits.SECRET_BYTES] not in kept and "redacted-" in kept
        yield "SECRET_BYTES", meter()
        tokens = [_token(number) for number in range(1, limits.KNOWN_SECRETS_OF_A_KIND + 2)]
        for token in tokens:
            send("https://tokens.test/", token)
        assert [is_known("https://tokens.test/", token) for token in tokens[:2]] == [False, True]
        yield "KNOWN_SECRETS_OF_A_KIND", meter()
        for number in range(limits.SITES_WITH_KNOWN_SECRETS + 1):
            send(f"https://site{number}.test/", tokens[0])
        assert [is_known(f"https://site{number}.test/", tokens[0]) for number in (1, 0)] == [True, False]
        yield "SITES_WITH_KNOWN_SECRETS", meter()

        def is_caught_later(site, fillers):
            url, token = f"https://{site}/", _token(site)
            stored(url + "early", json.dumps({"echo": token}))
            for number, filler in enumerate(fillers):
                recorder.exchange(exchange(f"{url}{number}", filler, content_type="application/json"))
            send(url, token)
            recorder.flush()
            stored(url + "later", "{}")  # The correction is queued behind what showed the secret.
            return token.encode() not in archive.bodies.read(archive.exchanges.last(url + "early").body.id)

        for filler, most in (("{}", limits.HINDSIGHT_ITEMS), (" " * MIB, limits.HINDSIGHT_BYTES // MIB)):
            caught = [is_caught_later(f"after{count}.test", [filler] * count) for count in (most - 1, most)]
            assert caught == [True, False], (most, caught)
        yield "HINDSIGHT_ITEMS, HINDSIGHT_BYTES", meter()
        url, tokens = "https://rotating.test/", [_token(number) for number in range(limits.LATE_SECRETS + 1)]
        stored(url + "early", json.dumps([tokens[-2], tokens[-1]]))
        for number, token in enumerate(tokens):
            send(f"{url}{number}", token)
    with Archive.open(user.archive_path) as archive:
        kept = archive.bodies.read(archive.exchanges.last(url + "early").body.id).decode()
    assert [token in kept for token in tokens[-2:]] == [False, True]
    yield "LATE_SECRETS", meter()


def _read_ahead(user, meter):
    def is_never_written(megabytes):
        url, token = f"https://after{megabytes}.test/", _token(megabytes)
        importer = Importer(user, archive)
        importer.exchange(exchange(url, json.dumps({"echo": token}), content_type="application/json"))
        for number in range(megabytes):
            importer.exchange(exchange(f"{url}{number}", " " * MIB, content_type="application/json"))
        asked = Request(url + "api", headers=(("Authorization", f"Bearer {token}"),))
        importer.exchange(exchange(asked.url, "{}", request=asked))
        importer.flush()
        was_redacted = archive.exchanges.last(url).redacted
        importer.close()
        assert archive.exchanges.last(url).redacted
        return was_redacted

    most = limits.READ_AHEAD_BYTES // MIB
    with Archive.open(user.archive_path) as archive:
        assert [is_never_written(megabytes) for megabytes in (most - 1, most)] == [True, False]
    yield "READ_AHEAD_BYTES", meter()


def _storage(user, meter):
    def kept(values):
        items = tuple(StorageItem(Area.LOCAL, f"draft{number}", value) for number, value in enumerate(values))
        with Recorder(user) as recorder:
            recorder.visit(visit := Visit(URL, at("2026"), Via.BROWSER))
            recorder.exchange(exchange(URL, "<script>draft</script>"), visit, Role.SOURCE)
            recorder.wrote_to_storage(StorageWritten(items, visit.started, visit.started), visit)
            recorder.found_in_storage(StorageFound(items), visit)
        with Archive.open(user.archive_path) as archive:
            return len(archive.starts.storage(archive.visits.by_uid(visit.uid).id).items)

    assert kept(["a"] * (limits.STORAGE_KEYS + 1)) == limits.STORAGE_KEYS
    yield "STORAGE_KEYS", meter()
    assert [kept(["a " * (limits.STORAGE_CHARACTERS // 2 - spare)]) for spare in (3, 2)] == [1, 0]
    yield "STORAGE_CHARACTERS", meter()


def _visits(user, meter):
    def opens_with_its_first_state(delay):
        with Recorder(user) as recorder:
            recorder.visit(visit := Visit(f"{URL}slow{delay}", at("2026"), Via.BROWSER))
            recorder.rendering(Rendering("<p>Loaded", visit.started + delay), visit)
        with Archive.open(user.archive_path) as archive:
            stored = archive.visits.get(archive.database.value("SELECT max(id) FROM visits"))
            return bool(opening_state(archive.visits.states, stored))

    assert [opens_with_its_first_state(limits.LOADING_SECONDS * SECOND + more) for more in (0, 1)] == [True, False]
    yield "LOADING_SECONDS", meter()
