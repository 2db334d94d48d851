"""A value that only a later part of a file shows to be a secret."""

import io
import json
import zipfile

import pytest

from revoir.archive.read import copies
from revoir.model import limits
from tests.formats.test_har import entry, har
from tests.support import warcs
from tests.support.archives import everything_stored
from tests.support.importing import all_visits, imported
from tests.support.traces import all_bytes

TOKEN = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"
SITE, JSON = "https://a.test/", "application/json"
SCRIPT = "text/javascript"
PAGE = f"<title>Hello {TOKEN}</title><script>boot('{TOKEN}')</script>"
BETWEEN = [f"{SITE}{number}.js" for number in range(210)]  # More than is written at once.
LATER = {
    "header": (f"{SITE}api", {"Authorization": f"Bearer {TOKEN}"}, "{}"),
    "address": (f"{SITE}api?access_token={TOKEN}", {}, "{}"),
    "answer": (f"{SITE}api", {}, json.dumps({"access_token": TOKEN})),
}


def as_har(url, asked, text):
    between = (entry(one, "{}", SCRIPT, second=1) for one in BETWEEN)
    return har(entry(SITE, PAGE), *between, entry(url, text, JSON, asked=asked, second=2))


def records(url, asked, text):
    first = [
        warcs.response(SITE, PAGE.encode()),
        *(warcs.response(one, b"{}", f"Content-Type: {SCRIPT}") for one in BETWEEN),
    ]
    request = warcs.request(url, *(f"{name}: {value}" for name, value in asked.items()))
    return b"".join(first), request + warcs.response(url, text.encode(), f"Content-Type: {JSON}")


def as_warc(*later):
    return b"".join(records(*later))


def as_wacz(*later):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as wacz:
        wacz.writestr("datapackage.json", "{}")
        for number, part in enumerate(records(*later)):
            wacz.writestr(f"archive/{number}.warc", part)
    return file.getvalue()


@pytest.mark.parametrize(
    ("written", "later"), [(as_har, "header"), (as_wacz, "header"), *((as_warc, later) for later in LATER)]
)
def test_it_is_never_written_and_a_second_import_adds_nothing(user, archive, written, later):
    for _ in range(2):
        assert imported(user, archive, written(*LATER[later])).tally.exchanges == 212
        assert len(warcs.exchanges(archive)) == 212
    assert [visit.title[:15] for visit in all_visits(archive) if visit.url == SITE] == ["Hello redacted-"]
    assert TOKEN.encode() not in everything_stored(user) + all_bytes(user)


@pytest.mark.parametrize("written", [as_har, as_warc])
def test_beyond_what_is_read_ahead_it_is_replaced_afterwards(user, archive, written, monkeypatch):
    monkeypatch.setattr(limits, "HINDSIGHT_ITEMS", 10)
    for _ in range(2):
        imported(user, archive, written(*LATER["header"]))
        assert len(warcs.exchanges(archive)) == 212
        assert [visit.title[:15] for visit in all_visits(archive) if visit.url == SITE] == ["Hello redacted-"]
        assert TOKEN.encode() not in everything_stored(user)


def test_an_interrupted_import_still_replaces_what_it_has_learnt(user, archive, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(limits, "HINDSIGHT_ITEMS", 0)
    with pytest.raises(KeyboardInterrupt):
        imported(user, archive, as_har(*LATER["header"]), on_file=interrupted)
    assert [visit.title[:15] for visit in all_visits(archive) if visit.url == SITE] == ["Hello redacted-"]
    assert TOKEN.lower().encode() not in all_bytes(user)


def test_a_second_import_does_not_read_all_of_one_second_for_each_record(user, archive, monkeypatch):
    file, read, exchange_from = as_har(*LATER["address"]), [], copies.exchange_from
    imported(user, archive, file)
    monkeypatch.setattr(copies, "exchange_from", lambda row: read.append(row) or exchange_from(row))
    imported(user, archive, file)
    assert len(warcs.exchanges(archive)) == 212 and len(read) <= 2 * 212
