"""Visits as Chromium's default mode leaves them, with a rendering and little else, in the rest of Revoir."""

import base64
import gzip
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

import revoir
from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.home.user import User
from revoir.model.errors import NotStoredError
from revoir.model.gaps import Cause, Gap
from revoir.model.moments import LATEST
from revoir.model.values import Kind, Rendering, Request, Via
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from revoir.replay.window.answers import stored
from revoir.web.server import Manager
from tests.support.archives import at, everything_stored, exchange, record_page
from tests.support.servers.manager import Client
from tests.support.servers.proxy import Proxied

URL = "https://shop.example/"
SENT = (("User-Agent", "Mozilla/5.0 Gecko/20100101"), ("Accept-Encoding", "gzip"))
SHEET = "@font-face { font-family: F; src: url(a.ttf) } p { color: red }"


def part(path, kind, seen, body=None, cause=Cause.NOT_GIVEN, headers=SENT):
    request = Request(URL + path, headers=headers)
    return exchange(URL + path, body, at(seen) + 1, request=request, kind=kind, error=cause and Gap(cause))


def record(user, seen, shown="Costs 10 pounds", *, is_exact=False, is_cached=False, picture=b"red", api_headers=SENT):
    exact = {"body": SHEET.upper(), "cause": None} if is_exact else {"body": SHEET, "cause": Cause.REWRITTEN}
    parts = [
        part("a.css", Kind.STYLE, seen, **exact),
        part("a.png", Kind.IMAGE, seen, picture, None),
        part("a.ttf", Kind.FONT, seen, b"font", Cause.REFETCHED),
        part("a.js", Kind.SCRIPT, seen),
        part("frame", Kind.FRAME, seen),
        part("price.json", Kind.API, seen, headers=api_headers),
    ]
    source = part("", Kind.DOCUMENT, seen, *(("<p>Loading", None) if is_exact else ()))
    markup = f"""<!doctype html><title>Shop</title><link rel="stylesheet" href="a.css"><body data-at="{seen}">
        <ul><li>Kyusu<li>Brown betty</ul><img src="a.png"><p>{shown}</p>"""
    components = {one.request.url: one for one in parts[: 2 if is_cached else None]}
    return record_page(
        user, URL, source, seen, components=components, rendering=markup, title="Shop", via=Via.EXTENSION
    )


@pytest.fixture
def library(user, archive):
    with revoir.open(user.home) as opened:
        yield opened


def versions(archive):
    [page] = archive.pages.list()
    found = [visit.version_id for visit in archive.visits.of_page(page.id)]
    assert (page.versions, list(verify(archive))) == (len(set(found)), [])
    return [list(dict.fromkeys(found)).index(one) + 1 for one in found]


def test_versions_go_by_what_was_shown_whatever_the_browser_gave(user, archive, library):
    record(user, "202601")
    record(user, "202602", is_exact=True)
    record(user, "202603", is_cached=True)
    assert not list(library.pages("changed"))
    record(user, "202604", "Costs 12 pounds")
    assert versions(archive) == [1, 1, 1, 2]
    assert [page.url for page in library.pages("changed")] == [URL]
    assert len(library.timeline(URL)) == 2
    assert library.diff(URL, "2026-01", "2026-02").components == []


@pytest.mark.parametrize(
    "nest", ['<iframe srcdoc="<p>{}"></iframe>', '<x-a><template shadowrootmode="open"><p>{}</p></template></x-a>']
)
def test_text_in_frames_and_shadow_roots_counts(user, archive, nest):
    for month, text in enumerate(("ten", "ten", "twelve"), 1):
        record(user, f"20260{month}", nest.format(f"<style>a{month} {{}}</style>{text}"))
    assert versions(archive) == [1, 1, 2]


def test_a_visit_has_the_version_of_its_last_state(user, archive):
    record(user, "202601")
    visit = record(user, "202602", "Loading")
    assert versions(archive) == [1, 2]
    with Recorder(user) as recorder:
        markup = "<ul><li>Kyusu<li>Brown betty</ul><p>Costs 10 pounds"
        recorder.rendering(Rendering(markup, visit.started + 5000), visit)
    assert versions(archive) == [1, 1]


def test_a_new_picture_at_the_same_address_is_a_change(user, library):
    record(user, "202601")
    record(user, "202602", picture=b"blue")
    assert (len(library.timeline(URL)), library.show(URL).details.versions) == (2, 2)


def test_it_is_a_valid_page_that_can_be_searched_and_read_by_wrappers(user, library):
    record(user, "2026")
    assert [page.problem for page in library.pages("valid")] == [None]
    assert [hit.url for hit in library.search("kyusu")] == [URL]
    assert [item.text for item in library.wrap(URL, "li", at="2026")] == ["Kyusu", "Brown betty"]
    with pytest.raises(NotStoredError, match=r"Record everything.*cat --rendered"):
        library.body(URL)


def test_the_viewer_has_its_styles_and_lists_only_the_substitutes(user, archive):
    visit = archive.visits.by_uid(record(user, "2026").uid)
    with Manager(user, port=0) as manager:
        client = Client(manager.port, user.token())
        bar = LexborHTMLParser(client.navigate(f"/visits/{visit.id}").text)
        page = LexborHTMLParser(client.get(bar.css_first("iframe").attributes["src"]).text)
        assert "color: red" in client.get(page.css_first("link[rel=stylesheet][href*='a.css']").attributes["href"]).text
        gaps = LexborHTMLParser(client.get(f"/visits/{visit.id}/gaps").text)
        assert [one.text() for one in gaps.css(".gaps .tag")] == ["refetched", "rewritten"]
        assert gaps.css_first("#gap-list").attributes["data-summary"] == "Nothing missing"
        assert (bar.css_first("#gaps summary").text(), bar.css(".missing, .has-gaps")) == ("Nothing missing", [])
        assert f'/{URL}>; rel="first last memento' in client.get(f"/web/timemap/link/{URL}").text
        assert not LexborHTMLParser(client.get(f"/pages/{visit.page_id}").text).css("#timeline .missing")


def test_an_older_exact_sheet_does_not_hide_a_newer_rewritten_one(user, archive):
    record(user, "202601", is_exact=True)
    record(user, "202602")
    assert Resolver(archive).resolve(Request(URL + "a.css"), LATEST).exchange.error == Gap(Cause.REWRITTEN)


def test_the_replay_window_says_what_it_lacks_and_how_to_get_it(user, archive):
    visit, resolver = archive.visits.by_uid(record(user, "2026").uid), Resolver(archive)
    requests = {path: Request(URL + path) for path in ("", "a.js", "a.ttf")}
    gaps = {path: stored(resolver, one, resolver.resolve(one, LATEST, visit)).gap for path, one in requests.items()}
    assert [gap.label for gap in gaps.values()] == ["missing", "missing", "refetched"]
    assert re.search("scripts.*Record everything", gaps["a.js"].cause)


def test_the_proxy_gives_no_earlier_source_in_its_place(user):
    record(user, "202601", is_exact=True)
    record(user, "202602", "Costs 12 pounds")
    with Proxied(user) as proxy:
        then, now = (
            proxy.fetch(URL, {"Accept-Datetime": when}, login="default+past") for when in ("2026-01", "2026-02")
        )
    assert (then.text, now.status, "`revoir open`" in now.text) == ("<p>Loading", 404, True)


def test_one_file_holds_the_rendering_with_its_styles(user, library, tmp_path):
    record(user, "202601", is_exact=True)
    record(user, "202602", "Costs 12 pounds")
    library.export(tmp_path / "a.html")
    markup = (tmp_path / "a.html").read_text()
    [sheet] = re.findall(r"data:text/css;charset=utf-8;base64,([\w+/=]+)", markup)
    assert "Costs 12 pounds" in markup and base64.b64encode(b"font") in base64.b64decode(sheet)


@pytest.mark.parametrize("name", ["a.zip", "a.warc.gz", "a.wacz"])
def test_an_export_imports_with_its_versions_and_gaps(user, archive, library, tmp_path, name):
    for month, price in enumerate((10, 10, 12), 1):
        record(user, f"20260{month}", f"Costs {price} pounds")
    library.export(tmp_path / name)
    other = User(tmp_path / "other")
    with Archive.open(other.archive_path) as copy, revoir.open(other.home) as importing:
        for each in (importing, importing, library):
            assert not any(one.problem for one in each.import_files([tmp_path / name]))
        assert versions(copy) == versions(archive) == [1, 1, 2]
        ours, theirs = (
            sorted((one.url, one.cause) for one in each.show(URL).components) for each in (library, importing)
        )
        assert (theirs, importing.show(URL).title) == (ours, "Shop")


def test_other_tools_are_given_no_empty_answers(user, library, tmp_path):
    record(user, "2026")
    library.export(tmp_path / "a.warc.gz")
    records = gzip.decompress((tmp_path / "a.warc.gz").read_bytes()).decode()
    assert re.findall(r"WARC-Type: response\r\n.*\n.*\n.*example/(.*)\r", records) == ["a.css", "a.png", "a.ttf"]
    assert "WARC-Truncated" not in records


@pytest.mark.parametrize(("headers", "signed_in"), [(SENT, 0), (SENT[:1], 1), ((), 1), ((*SENT, ("Cookie", "a=b")), 1)])
def test_it_is_anonymous_only_if_all_request_headers_were_seen(user, library, headers, signed_in):
    record(user, "2026", api_headers=headers)
    assert library.plan_export().signed_in == signed_in


def test_forgetting_a_page_takes_its_pictures_out_of_a_route_that_inherited_it(user, archive, library):
    private = {f"{URL}mine.png": b"a private picture"}
    first = record_page(
        user, f"{URL}inbox", seen="202601", components=private, rendering='<img src="mine.png">', via=Via.EXTENSION
    )
    record_page(user, f"{URL}help", None, "202602", rendering="<p>Help", continues=first.uid, via=Via.EXTENSION)
    library.forget(library.plan_forget(f"{URL}inbox"), browser=False)
    assert b"a private picture" not in everything_stored(user)
