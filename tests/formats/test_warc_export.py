import hashlib
import io
import json
import subprocess
import sys
import zipfile

import pytest

from revoir.archive.archive import Archive
from revoir.formats.exporting import wacz
from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from revoir.home.user import User
from revoir.model.values import Via
from tests.support.archives import record_page
from tests.support.exports import ANSWERS, FILM, SECRET, SITE, SOURCE, STYLE, record_hard_cases, records_in


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    user = User(folder / "home")
    record_hard_cases(user)
    with Archive.open(user.archive_path) as archive, pytest.MonkeyPatch.context() as patch:
        patch.setattr(wacz, "_RUN_LINES", 3)
        for name in ("out.warc", "out.warc.gz", "out.wacz"):
            export(Selection().choose(archive), folder / name)
    return folder


@pytest.fixture(scope="module")
def records(exported):
    return records_in(io.BytesIO((exported / "out.warc.gz").read_bytes()))


def only(records, kind, url):
    (found,) = (one for one in records if (one.type, one.url) == (kind, url))
    return found


@pytest.mark.parametrize("name", ["out.warc", "out.warc.gz"])
def test_warcio_check_passes_every_record(exported, records, name):
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", exported / name]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "fail" not in report
    assert report.count("digest pass") == sum(one.type != "revisit" for one in records)


def test_headers_are_true_to_the_decoded_body(records):
    style = only(records, "response", f"{SITE}/a.css")
    assert style.body == STYLE
    assert style.http.headers == [("Content-Type", "text/css"), ("X-Note", "a    b"), ("Content-Length", "18")]
    assert style.fields["WARC-Date"] == "2026-01-01T00:00:00.000001Z"
    assert [one.body for one in records if (one.type, one.url) == ("response", f"{SITE}/")] == [SOURCE, b"<p>Second"]


def test_each_answer_has_its_request(records):
    answers = [one.fields["WARC-Record-ID"] for one in records if one.type in ("response", "revisit")]
    assert [one.fields["WARC-Concurrent-To"] for one in records if one.type == "request"] == answers
    assert len({one.fields["WARC-Record-ID"] for one in records}) == len(records)


def test_a_repeated_body_is_a_revisit(records):
    original, revisit = only(records, "response", f"{SITE}/a.css"), only(records, "revisit", f"{SITE}/b.css")
    assert revisit.body == b""
    assert [revisit.fields[f"WARC-{name}"] for name in ("Refers-To", "Refers-To-Date", "Payload-Digest")] == [
        original.fields[f"WARC-{name}"] for name in ("Record-ID", "Date", "Payload-Digest")
    ]


def test_pieces_are_joined_only_if_they_make_the_whole(records):
    request, film = only(records, "request", f"{SITE}/film.mp4"), only(records, "response", f"{SITE}/film.mp4")
    assert film.body == FILM
    assert (film.http.statusline, film.http["Content-Range"], request.http["Range"]) == ("200 OK", None, None)
    part = only(records, "response", f"{SITE}/part.mp4")
    assert (part.http.get_statuscode(), part.http["Content-Range"], part.body) == ("206", "bytes 2-4/10", b"234")
    assert only(records, "response", f"{SITE}/cut.txt").fields["WARC-Truncated"] == "disconnect"
    assert f"{SITE}/gap.png" not in {one.url for one in records}


def test_renderings_do_not_stand_in_for_the_source(records):
    assert only(records, "resource", f"urn:rendering:{SITE}/").body == b"<p>Seen"


def test_no_token_key_or_digest_of_a_cookie_is_written(exported, records):
    user = User(exported / "home")
    with Archive.open(user.archive_path) as archive:
        key = archive.database.value("SELECT value FROM meta WHERE name = 'digest_key'")
    data = (exported / "out.warc").read_bytes()
    for secret in (SECRET.encode(), user.token().encode(), key, key.hex().encode(), b"redacted-", b"Set-Cookie"):
        assert secret not in data
    assert only(records, "request", "https://mail.test/").http["Cookie"] == "redacted"


def test_a_wacz_has_a_true_manifest_and_a_sorted_index_that_finds_each_record(exported, records):
    with zipfile.ZipFile(exported / "out.wacz") as zipped:
        assert zipped.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        files = {name: zipped.read(name) for name in zipped.namelist()}
    listed = [*json.loads(files["datapackage.json"])["resources"], json.loads(files.pop("datapackage-digest.json"))]
    assert {one["path"]: one["hash"] for one in listed} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()
    }
    lines = files["indexes/index.cdx"].splitlines()
    assert lines == sorted(lines)
    assert len(lines) == sum(one.type in ("response", "revisit") for one in records)
    assert sum(line.startswith(b"test,ferns)/api.json ") for line in lines) == 1
    for entry in (json.loads(line.split(b" ", 2)[2]) for line in lines):
        (found,) = records_in(io.BytesIO(files["archive/data.warc.gz"][int(entry["offset"]) :][: int(entry["length"])]))
        assert (found.url, found.fields["WARC-Payload-Digest"]) == (entry["url"], entry["digest"])
    assert {json.loads(line.split(b" ", 2)[2]).get("method") for line in lines if b"__wb_method" in line} == {"POST"}
    pages = map(json.loads, files["pages/pages.jsonl"].splitlines()[1:])
    assert [page["title"] for page in pages] == ["Fougère", "Later", "Inbox"]


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_export_then_import_loses_no_body(exported, revoir, archive, name):
    revoir("import", exported / name)
    for body in (*ANSWERS.values(), b"234", b"It broke o", b'"posted"', b"<p>Seen"):
        assert archive.bodies.find(hashlib.sha256(body).digest()), body[:40]
    assert revoir("cat", f"{SITE}/b.css", "--at", "20260201").stdout == STYLE
    assert {page.url: page.visits for page in archive.pages.list()} == {f"{SITE}/": 2, "https://mail.test/": 1}
    assert Selection().choose(archive).signed_in == 1


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_a_crawl_comes_back_as_a_crawl(tmp_path, revoir, archive, name):
    other = User(tmp_path / "other")
    for month, via in (("202601", Via.CRAWL), ("202602", Via.BROWSER), ("202603", Via.CRAWL)):
        record_page(other, f"{SITE}/", f"<p>{month}", month, via=via)
    with Archive.open(other.archive_path) as theirs:
        export(Selection().choose(theirs), tmp_path / name)
    for _ in range(2):
        revoir("import", tmp_path / name)
        assert [(page.visits, page.versions) for page in archive.pages.list()] == [(1, 3)]
