"""Secrets that an earlier Revoir stored: exports leave them out, and `revoir redact` replaces them."""

import gzip
import io
import zipfile
from dataclasses import replace

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.home.user import User
from revoir.model.redaction.stand_ins import are_alike
from revoir.model.values import DroppedText, Kind, Rendering, Request, Role, Via, Visit
from revoir.record.privacy.refilter import Refilter
from tests.support.archives import at, everything_stored, exchange, record_page
from tests.support.command import Revoir

TOKEN, RESET, WATCH = (
    "f3a91c07d2b84e65a1907c3e5d2f8b4690ab71ce",
    "c3kq1z-8f2b7d90a41e6c35b7d20f9e84a1c6b3",
    "9d4e1b7a02c85f36e9b1d7a4c0f2583b",
)
CSRF = "Zk3xQ8vN2mL7pR4tW9yB6cH1jD5sF0gA"
PAGE = f"https://app.test/reset/MQ/{RESET}/"
SECRETS = [TOKEN, RESET, WATCH, "Tr0ub4dor3xq"]


def source(csrf):
    return (
        f'<title>Reset</title><script id=config type="application/json">{{"token": "{TOKEN}"}}</script>'
        f'<link rel=stylesheet href=a.css><a href="/api.php?action=feed&amp;wltoken={WATCH}">Feed</a>'
        '<a href="?x">Here</a>'
        f'<form><input type="hidden" name="csrfmiddlewaretoken" value="{csrf}">'
        f'<input type="password" name="password" value="{SECRETS[3]}"></form><p>Ordinary words, commit 4f2a9c1.'
    )


@pytest.fixture
def unfiltered(user, archive):
    """As the released Revoir stored it."""
    for day, csrf in (("20260301", CSRF), ("20260302", CSRF[::-1])):
        visit = Visit(PAGE, at(day), Via.BROWSER, f"Reset {PAGE}")
        asked = Request("https://app.test/api/login", "POST", (("Referer", PAGE),))
        length = {"Content-Length": str(len(source(csrf)))}
        with archive.write() as writer:
            writer.visit(visit)
            page = exchange(PAGE, source(csrf), day, content_type="text/html", kind=Kind.DOCUMENT, headers=length)
            writer.exchange(page, visit.uid, Role.SOURCE)
            writer.exchange(exchange(PAGE + "a.css", "p{color:teal}", visit.started + 1), visit.uid, Role.COMPONENT)
            answer = exchange(asked.url, f'{{"token":"{TOKEN}"}}', visit.started + 2, content_type="application/json")
            writer.exchange(replace(answer, request=asked), visit.uid, Role.COMPONENT)
            writer.rendering(Rendering(source(csrf) + " Drawn", visit.started + 5, b"\xff\xd8picture"), visit.uid)
            writer.dropped_text(DroppedText(f"Your token is {TOKEN}", visit.started + 6), visit.uid)
    archive.annotations.tag([archive.visits.page_of(visit.uid)], ["kept"])
    return archive


def contents(path):
    data = path.read_bytes()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            return b"\n".join(unpacked(zipped.read(name)) for name in zipped.namelist())
    return unpacked(data)


def unpacked(data):
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def recorded(archive):
    tables = ("pages", "visits", "versions", "exchanges", "components", "renderings", "dropped_text", "tags", "urls")
    rows = {table: archive.database.run(f"SELECT * FROM {table}") for table in tables}
    return rows, archive.database.run("SELECT sha256 FROM bodies")


@pytest.mark.parametrize("name", ["out.zip", "out.warc.gz", "out.wacz", "out.html", "out.csv"])
def test_no_export_holds_a_stored_secret(unfiltered, revoir, tmp_path, name):
    revoir("export", tmp_path / name, "--with-signed-in")
    written = contents(tmp_path / name)
    assert [secret for secret in SECRETS if secret.encode() in written] == []
    assert b"redacted-" in written
    assert (CSRF.encode() in written or CSRF[::-1].encode() in written) == (name == "out.zip")
    assert name == "out.csv" or b"Ordinary words, commit 4f2a9c1." in written
    assert name != "out.html" or b"data:text/css" in written


@pytest.mark.parametrize("name", ["out.zip", "out.warc.gz", "out.wacz"])
def test_a_redacted_copy_unites_with_its_original(unfiltered, revoir, tmp_path, name):
    before = recorded(unfiltered)
    revoir("export", tmp_path / name, "--with-signed-in")
    revoir("import", tmp_path / name)
    assert recorded(unfiltered) == before
    revoir("verify")


def test_there_and_back_changes_nothing(unfiltered, revoir, tmp_path):
    before, there = recorded(unfiltered), Revoir(tmp_path / "there")
    revoir("export", tmp_path / "out.zip", "--with-signed-in")
    there("import", tmp_path / "out.zip")
    [page] = there.json("list")
    assert (page["visits"], page["tags"]) == (2, ["kept"])
    assert there.json("show", page["url"])["components"][0]["redacted"]
    there("export", tmp_path / "back.zip", "--with-signed-in")
    revoir("import", tmp_path / "back.zip")
    assert recorded(unfiltered) == before


def test_redact_shows_what_it_found_and_then_leaves_no_trace(unfiltered, user, revoir):
    revoir("compact")
    revoir("reindex")
    before = recorded(unfiltered)
    preview = revoir("redact", "--dry-run").stdout.decode()
    assert preview.startswith("Redacting replaces the secrets in ") and "password" in preview
    assert [secret for secret in SECRETS if secret in preview] == []
    assert b"--yes" in revoir("redact", expect=2).stderr
    assert recorded(unfiltered) == before

    revoir("redact", "--yes")
    stored = everything_stored(user)
    assert [secret for secret in SECRETS if secret.encode() in stored] == []
    revoir("verify")
    shown = revoir.json("show", PAGE)
    assert (len(shown["visits"]), shown["tags"], shown["components"][0]["redacted"]) == (2, ["kept"], True)
    assert CSRF[::-1].encode() in revoir("cat", PAGE).stdout
    assert revoir("cat", PAGE + "a.css").stdout == b"p{color:teal}"
    assert len(revoir.json("search", "Drawn")) == 1
    assert revoir("redact", "--yes").stdout == b"Revoir finds no secret in the archive.\n"


def test_redact_joins_a_page_with_its_later_visits(unfiltered, user, revoir):
    record_page(user, PAGE, "<p>Expired", "20270101")
    assert len(revoir.json("list")) == 2
    revoir("redact", "--yes")
    [page] = revoir.json("list")
    assert (page["visits"], page["tags"]) == (3, ["kept"])
    assert not list(verify(unfiltered))


def test_an_old_export_does_not_bring_redacted_secrets_back(unfiltered, user, revoir, tmp_path):
    revoir("export", tmp_path / "out.zip", "--with-signed-in")
    revoir("redact", "--yes")
    before = recorded(unfiltered)
    revoir("import", tmp_path / "out.zip")
    assert recorded(unfiltered) == before


def test_two_answers_of_one_instant_stay_two(user, revoir, tmp_path):
    other = User(tmp_path / "other")
    for owner, word in ((user, "one"), (other, "two")):
        record_page(owner, "https://a.test/", f'<p>{word}<script>x = {{"token": "{TOKEN}"}}</script>')
    Revoir(other.home)("export", tmp_path / "out.zip", "--with-signed-in")
    revoir("import", tmp_path / "out.zip")
    with Archive.open(user.archive_path) as archive:
        assert archive.database.value("SELECT count(DISTINCT body_id) FROM exchanges") == 2


@given(st.lists(st.tuples(st.text("ab <", min_size=1), st.text("XYZ", min_size=1)), min_size=1))
def test_a_text_is_like_its_redacted_copy_and_no_other(parts):
    original = "".join(kept + secret for kept, secret in parts)
    redacted = "".join(kept + "redacted-0123456789abcdef" for kept, _ in parts)
    assert are_alike(original, redacted) and are_alike(redacted, original)
    assert not are_alike("!" + original, redacted)


def test_a_secret_on_the_screen_goes_with_its_picture(user, archive, revoir, tmp_path):
    url, password, picture = "https://app.test/login", SECRETS[3], b"\xff\xd8picture"
    with archive.write() as writer:
        writer.visit(visit := Visit(url, at("20260301"), Via.BROWSER))
        markup = f'<input type="password" value="{password}">'
        page = exchange(url, markup, visit.started, content_type="text/html", kind=Kind.DOCUMENT)
        writer.exchange(page, visit.uid, Role.SOURCE)
        writer.rendering(Rendering(f"<p>You tried {password}", visit.started + 5, picture), visit.uid)
    before = recorded(archive)
    for name in ("out.html", "out.zip"):
        revoir("export", tmp_path / name)
        assert password.encode() not in contents(tmp_path / name) and picture not in contents(tmp_path / name)
    revoir("import", tmp_path / "out.zip")
    assert recorded(archive) == before
    revoir("redact", "--yes")
    assert picture not in everything_stored(user)
    revoir("verify")


def test_an_address_and_a_header_that_looked_plain_are_filtered_once_their_secret_is_known(archive):
    url = f"https://app.test/files/{TOKEN}"
    with archive.write() as writer:
        writer.exchange(exchange(url, "plain", "20260301", headers={"Link": f"<{url}>"}), None)
    stored, refilter = archive.exchanges.first(url), Refilter(archive)
    assert refilter.exchange(stored).exchange == stored
    refilter.text(f'{{"token":"{TOKEN}"}}', "https://app.test/")
    assert TOKEN not in repr(refilter.exchange(stored).exchange)
