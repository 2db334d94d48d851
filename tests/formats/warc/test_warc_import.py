import gzip
import io
import json
import zipfile
from itertools import permutations

import brotli
import pytest

from revoir.archive.archive import Archive
from revoir.formats.importing.importer import Importer
from revoir.home.user import User
from revoir.model.moments import LATEST
from revoir.model.values import ORIGINAL_ABSENT, Request, name_of
from revoir.replay.resolver import Resolver
from tests.support.archives import everything_stored, record_page
from tests.support.command import Revoir
from tests.support.warcs import (
    HTML,
    contents,
    digest,
    exchanges,
    gzipped,
    load,
    message,
    record,
    request,
    response,
    revisit,
)

SITE = "https://a.example/"
CSS = "Content-Type: text/css"
PNG = "Content-Type: image/png"
TEXT = b"<title>Tides</title><p>High water at noon"
STYLED = b"<title>Tides</title><link rel=stylesheet href=/s.css>"
LATER = "2020-05-01T10:30:00Z"


def stored(user):
    with Archive.open(user.archive_path) as archive:
        return [
            (one.body and archive.bodies.read(one.body.id), one.error and str(one.error)) for one in exchanges(archive)
        ]


def components(user):
    """For each page, the paths of what makes up its version."""
    sql = """SELECT pages.url, urls.url FROM components JOIN visits ON visits.id = visit_id
        JOIN pages ON pages.id = page_id JOIN urls ON urls.id = url_id WHERE role != 'extra' ORDER BY 2"""
    found = {}
    with Archive.open(user.archive_path) as archive:
        for page, url in archive.database.run(sql):
            found.setdefault(page.removeprefix(SITE), []).append(url.removeprefix(SITE))
    return found


def wacz(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as opened:
        for name, data in ({"datapackage.json": "{}"} | members).items():
            opened.writestr(name, data)
    return file.getvalue()


def framed(data):
    return b"5;x=y\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (data[:5], len(data) - 5, data[5:])


@pytest.mark.parametrize(
    ("payload", "headers"),
    [
        (TEXT, ["Transfer-Encoding: chunked"]),
        (framed(TEXT), ["Transfer-Encoding: chunked"]),
        (framed(gzip.compress(TEXT, mtime=0)), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (brotli.compress(TEXT), ["Content-Encoding: br"]),
        (TEXT, ["Content-Encoding: br"]),
        (TEXT, ["Content-Encoding: gzip"]),
        (TEXT, ["x-orig-content-encoding: gzip", "Content-Length: 60"]),
    ],
)
def test_encodings_are_removed_whether_or_not_the_tool_had_done_so(user, payload, headers):
    load(user, response(SITE, payload, HTML, *headers))
    assert stored(user) == [(TEXT, None)]


@pytest.mark.parametrize(
    "given",
    [
        response(SITE, framed(TEXT)[:-12], "Transfer-Encoding: chunked"),
        response(SITE, gzip.compress(TEXT, mtime=0)[:-12], "Content-Encoding: gzip"),
        response(SITE, TEXT, "Content-Length: 5000"),
        response(SITE, TEXT, Truncated="length"),
        response(SITE, TEXT, Segment_Number="1"),
        response(SITE, b"", status=0),
    ],
    ids=["chunks", "gzip", "length", "truncated", "segment", "status 0"],
)
def test_part_of_a_body_is_a_gap(user, given):
    assert load(user, given).tally.gaps == 1
    assert stored(user)[0][1]


@pytest.mark.parametrize("field", ["Payload_Digest", "Block_Digest"])
def test_an_altered_record_opens_with_a_mark_until_the_sound_one_is_imported(user, field):
    def opened():
        with Archive.open(user.archive_path) as archive:
            found = Resolver(archive).resolve(Request(SITE), LATEST).exchange
            return archive.bodies.read(found.body.id), found.problem

    block = message("HTTP/1.1 200 OK", HTML, body=TEXT)
    sound = record("response", SITE, block, **{field: digest(block if field == "Block_Digest" else TEXT)})
    assert load(user, sound.replace(b"noon", b"nine")).tally.gaps == 1
    assert opened() == (
        TEXT.replace(b"noon", b"nine"),
        "possibly altered: it does not match the digest that its file gives",
    )
    assert load(user, sound).tally.gaps == 0
    assert opened() == (TEXT, None)


@pytest.mark.parametrize("version", ["0.17", "0.18", "1.0", "1.1"])
def test_versions_and_odd_urls(user, version):
    load(user, response(f"<{SITE}a é>", TEXT, version=version))
    assert list(components(user)) == ["a%20%C3%A9"]


def test_a_record_with_a_bad_date_is_reported_and_the_rest_imported(user):
    outcome = load(user, response(SITE + "x", b"x", date="May") + response(SITE, TEXT))
    assert stored(user) == [(TEXT, None)]
    assert "1 record left out: its date is not valid." in outcome.tally.warnings


@pytest.mark.parametrize("pack", [b"".join, gzipped, lambda records: gzipped([b"".join(records)])])
def test_a_file_cut_half_way_gives_what_is_whole_and_exit_2(user, tmp_path, pack):
    noise = b"".join(digest(bytes(n)).encode() for n in range(500))
    records = [response(SITE, TEXT), request(SITE), response(SITE + "long", noise)]
    (path := tmp_path / "crawl.warc").write_bytes(pack(records)[: len(pack(records)) // 2])
    revoir = Revoir(user.home)
    done = revoir("import", path, expect=2)
    assert b"crawl.warc: it is cut short after 2 whole records" in done.stderr
    assert stored(user) == [(TEXT, None)]
    assert revoir("cat", SITE, "--at", "2020-05-02").stdout == TEXT
    assert SITE.encode() in revoir("search", "noon").stdout


def test_the_whole_file_after_a_cut_one_gives_the_same_as_the_whole_file_alone(tmp_path):
    url = SITE + "api"
    records = [response(SITE, STYLED), request(SITE), response(url, b"{}"), request(url, method="POST", body=b"a=1")]
    records.append(response(SITE + "s.css", b"p{}", CSS))
    load(clean := User(tmp_path / "clean"), b"".join(records))
    for whole in (1, 4):
        user = User(tmp_path / str(whole))
        assert load(user, b"".join(records[:whole]) + records[whole][:30]).problem
        load(user, b"".join(records))
        assert contents(user) == contents(clean)


def test_an_import_stopped_at_any_transaction_can_be_run_again(tmp_path, monkeypatch):
    given = response(SITE, STYLED) + response(SITE + "b", STYLED) + response(SITE + "s.css", b"p{}", CSS)
    load(clean := User(tmp_path / "clean"), given)
    flush = Importer.flush
    for allowed in range(1, 5):
        user, calls = User(tmp_path / str(allowed)), iter(range(allowed, -1, -1))

        def stopping(importer, calls=calls):
            if not next(calls):
                raise KeyboardInterrupt
            flush(importer)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Importer, "flush", stopping)
            load(user, given)
        load(user, given)
        assert contents(user) == contents(clean)


@pytest.mark.parametrize("order", ["Aa Bb", "aA bB", "ab BA", "BA ab"])
def test_each_post_finds_its_own_answer(user, order):
    records = {}
    for name in "ab":
        records[name.upper()] = response(SITE, name.encode(), Record_ID=f"<urn:{name}>")
        link = {"Concurrent_To": f"<urn:{name}>"} if "ab" in order else {}
        records[name] = request(SITE, method="POST", body=f"q={name}&password=x".encode(), **link)
    load(user, b"".join(records[name] for name in order.replace(" ", "")))
    with Archive.open(user.archive_path) as archive:
        for name in (b"a", b"b"):
            found = Resolver(archive).resolve(Request(SITE, "POST", body=b"q=%s&password=y" % name), LATEST)
            assert archive.bodies.read(found.exchange.body.id) == name


@pytest.mark.parametrize("headers", [[HTML], []], ids=["headers", "bare"])
@pytest.mark.parametrize(
    "naming",
    [
        {"Payload_Digest": digest(STYLED)},
        {"Refers_To": "<urn:first>"},
        {"Refers_To_Target_URI": SITE + "old", "Refers_To_Date": "2020-05-01T10:00:00Z"},
    ],
    ids=["digest", "id", "place"],
)
def test_a_revisit_its_original_and_its_style_come_together_in_any_order(tmp_path, headers, naming):
    files = [
        response(SITE + "old", STYLED, Record_ID="<urn:first>"),
        revisit(SITE + "new", *headers, date=LATER, **naming),
        response(SITE + "s.css", b"p{}", CSS, date=LATER),
    ]
    results = []
    for number, order in enumerate(permutations(files)):
        load(user := User(tmp_path / str(number)), *order)
        assert components(user) == {"old": ["old", "s.css"], "new": ["new", "s.css"]}
        results.append(contents(user))
    assert all(result == results[0] for result in results)
    assert [visit[3] for visit in results[0][1]] == ["Tides", "Tides"]


def test_a_revisit_with_no_original_is_a_reported_gap_that_hides_nothing(user):
    absent = {"date": "2020-06-01", "Payload_Digest": digest(b"absent")}
    load(user, response(SITE, TEXT))
    outcome = load(user, revisit(SITE, HTML, Refers_To_Date="2020-05-01T10:00:00Z", **absent))
    assert "The original of 1 revisit is absent" in " ".join(outcome.tally.warnings)
    assert stored(user) == [(TEXT, None), (None, str(ORIGINAL_ABSENT))]
    with Archive.open(user.archive_path) as archive:
        resolver = Resolver(archive)
        assert resolver.resolve(Request(SITE), LATEST).exchange.body
        assert resolver.source(resolver.page(SITE, LATEST)).body


def test_a_crawl_without_requests_is_grouped_by_what_its_pages_load(user):
    records = [
        response(SITE + "one", STYLED + b"<iframe src=frame></iframe><img srcset='a.png 1x, b.png 2x'>"),
        response(SITE + "two", STYLED),
        response(SITE + "frame", b"<img src=moved.png>", date=LATER),
        response(SITE + "moved.png", b"", "Location: /c.png", status=302, date=LATER),
        response(SITE + "s.css", b"p{background:url('d.png')}", CSS, date=LATER),
        *(response(f"{SITE}{name}.png", name.encode(), PNG, date=LATER) for name in "acde"),
        response(SITE + "b.png", b"from another year", PNG, date="2021"),
    ]
    load(user, gzipped(records))
    assert components(user) == {
        "one": ["a.png", "c.png", "d.png", "frame", "one", "s.css"],
        "two": ["d.png", "s.css", "two"],
    }


@pytest.mark.parametrize("line", [b"HTTP 200 Document follows", b"\r\n\r\nHTTP/1.0\t200", b"ICY 200 OK"])
def test_an_old_status_line_is_not_taken_for_the_body(user, archive, line):
    load(user, record("response", SITE + "i.png", line + b"\nContent-type: image/png\n\nPNG"))
    [one] = exchanges(archive)
    assert (one.status, one.media_type, archive.bodies.read(one.body.id)) == (200, "image/png", b"PNG")


def test_an_address_without_a_scheme_is_read_and_one_off_the_web_is_reported(user):
    targets = ("www.guild.test/index.html", "index.html", "ftp://guild.test/a", "dns:guild.test")
    outcome = load(user, b"".join(record("resource", target, TEXT) for target in targets))
    assert [row[0] for row in contents(user)[0]] == ["http://www.guild.test/index.html"]
    assert outcome.tally.warnings == ["2 records left out: its address is not on the web."]


@pytest.mark.parametrize("has_page_ids", [False, True])
def test_a_frame_that_a_script_added_is_no_page(user, has_page_ids):
    def fetched(path, body, referrer, second, page, *headers):
        fields = {"date": f"2020-05-01T10:00:{second:02}Z"} | ({"Page_ID": page} if has_page_ids else {})
        asked = ["User-Agent: Mozilla/5.0", "Accept-Language: en", f"Referer: {SITE}{referrer}"]
        return response(SITE + path, body, *headers, **fields) + request(SITE + path, *asked, **fields)

    script = b"document.body.append(Object.assign(document.createElement('iframe'), {src: where()}))"
    records = [
        fetched("one", b"<script src=s.js></script><a href=linked>On</a>", "none", 0, "1"),
        fetched("s.js", script, "one", 0, "1", "Content-Type: text/javascript"),
        fetched("frame", TEXT, "one", 1, "1"),
        fetched("inner", TEXT, "frame", 1, "1"),
        fetched("linked", TEXT, "one", 1, "1"),
        fetched("clicked", b"<script>location = 'moved'</script>", "one", 9, "2"),
        fetched("moved", TEXT, "clicked", 9, "2"),
    ]
    for _ in range(2):
        load(user, b"".join(records))
        pages = components(user)
        assert (sorted(pages), pages["one"]) == (
            ["clicked", "linked", "moved", "one"],
            ["frame", "inner", "one", "s.js"],
        )


def test_referer_gives_a_page_what_its_scripts_loaded(user):
    records = []
    for page, date in (("", "2020-05-01T10:00:00Z"), ("two", "2020-05-01T10:00:05Z")):
        records.append(response(SITE + page, TEXT, date=date))
        for url, referrer in ((f"{SITE}{page}.png", SITE + page), (f"https://b.example/{page}.png", SITE)):
            records += [response(url, b"x", PNG, date=date), request(url, f"Referer: {referrer}", date=date)]
    load(user, b"".join(records))
    assert components(user) == {
        "": ["", ".png", "https://b.example/.png"],
        "two": ["two", "two.png", "https://b.example/two.png"],
    }


def test_credentials_and_excluded_sites_leave_no_trace(user):
    Revoir(user.home)("exclude", "bank.example")
    records = [
        response(SITE + "?access_token=hunter2hunter2", TEXT, HTML, "Set-Cookie: s=hunter2"),
        request(SITE + "?access_token=hunter2hunter2", "Cookie: s=hunter2", method="POST", body=b"password=hunter2"),
        response("https://bank.example/", b"hunter2"),
        record("resource", "urn:text:https://bank.example/", b"hunter2"),
        response("https://cdn.example/cheque.png", b"hunter2", PNG),
        request("https://cdn.example/cheque.png", "Referer: https://bank.example/"),
    ]
    load(user, b"".join(records))
    assert stored(user) == [(TEXT, None)]
    assert b"hunter2" not in everything_stored(user)


def test_a_nested_wacz_names_its_pages(user):
    pages = [{"format": "json-pages-1.0"}, {"url": SITE + "go", "title": "Set by a script"}, {"url": SITE + "gone"}]
    warc = response(SITE + "go", b"", "Location: /", status=301) + response(SITE, TEXT)
    listed = "\ufeff" + "\r\n\r\n".join(map(json.dumps, pages)) + "\r\n{oops"
    outcome = load(user, wacz({"inner.wacz": wacz({"archive/a.warc": warc, "pages/pages.jsonl": listed})}))
    assert [(visit[1], visit[3], visit[-1]) for visit in contents(user)[1]] == [(SITE, "Set by a script", 2)]
    assert len(outcome.tally.warnings) == 2


def test_an_overlong_line_of_the_page_list_is_one_line(user, monkeypatch):
    monkeypatch.setattr("revoir.model.limits.LISTED_PAGE_BYTES", 100)
    tail, whole = (json.dumps({"url": SITE, "title": title}) for title in ("Tail", "Whole"))
    listed = f"{'x' * 300}{tail}\n{whole}"
    outcome = load(user, wacz({"archive/a.warc": response(SITE, TEXT), "pages/pages.jsonl": listed}))
    assert [visit[3] for visit in contents(user)[1]] == ["Whole"]
    assert "1 line" in "".join(outcome.tally.warnings)


def test_a_damaged_member_is_named_and_does_not_stop_the_others(user):
    given = wacz({"archive/a.warc": response(SITE + "a", b"genuine"), "archive/b.warc": response(SITE, TEXT)})
    assert "archive/a.warc" in load(user, given.replace(b"genuine", b"altered")).problem
    assert stored(user) == [(TEXT, None)]


def test_forgetting_a_page_takes_the_hashes_of_its_url_too(user):
    secret = SITE + "secret"
    given = response(secret, STYLED + b"hunter2") + response(SITE + "open", STYLED)
    given += response(SITE + "s.css", b"p{}", CSS) + request(SITE + "s.css", f"Referer: {secret}")
    load(user, given)
    marker = name_of(secret).to_bytes(8, signed=True)
    assert marker in everything_stored(user)
    Revoir(user.home)("forget", secret, "--yes")
    assert components(user) == {"open": ["open", "s.css"]}
    assert marker not in everything_stored(user)
    assert b"hunter2" not in everything_stored(user)


def test_an_export_imported_where_it_came_from_adds_nothing(user, tmp_path):
    record_page(user, SITE, "<title>Tides</title>", rendering="<p>Seen")
    Revoir(user.home)("export", path := tmp_path / "out.wacz", "--with-signed-in")
    before = contents(user)
    load(user, path)
    assert contents(user) == before
