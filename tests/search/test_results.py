"""What a query finds, on one archive."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.moments import LATEST, Clock
from revoir.model.moments.parsing import parse_moment
from revoir.model.query.search_query import parse_query
from revoir.model.values import DroppedText, Kind, Rendering
from revoir.record.recorder import Recorder
from revoir.search.indexer import catch_up
from revoir.search.results import find_pages, related_pages, search
from tests.support.archives import exchange, record_page
from tests.support.command import Revoir
from tests.support.pdf import pdf_with

JAPANESE = "東京都の設定ファイルをApacheで読む。猫"
RENDERING = """<p>Drawn by script<iframe srcdoc="<p>framed walrus"></iframe>
<div><template shadowrootmode="open"><p>shadowed narwhal</p></template></div><template>inert</template>"""


def document(url, body, seen="2026", content_type="text/html", **fields):
    return exchange(url, body, seen, content_type=content_type, kind=Kind.DOCUMENT, **fields)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    for seen, text in (("202601", "spring tide at the quay"), ("202603", "neap tide"), ("202605", "neap tide, calm")):
        record_page(user, "https://www.sea.test/tides", f"<p>{text}", seen, title="Harbour <b>\x1b[2J")
    record_page(user, "https://blog.sea.test/moon", "<p>The tide of spring, by the moon", "202602")
    french = '<meta charset="windows-1252"><p>La SÉCURITÉ de l’œuvre<p>un<b>believ</b>able<script>secretive</script>'
    record_page(user, "https://oversea.test/fr", french.encode("cp1252"))
    record_page(user, "https://a.test/ja", f'<meta charset="Shift_JIS"><p>{JAPANESE}<p>環\n境'.encode("shift_jis"))
    record_page(
        user,
        "https://a.test/pdf",
        document("https://a.test/pdf", pdf_with("One", "Albatross"), "2026", "application/pdf"),
    )
    record_page(user, "https://a.test/bad", document("https://a.test/bad", b"%PDF-1.4 x", "2026", "application/pdf"))
    modified = {"Last-Modified": "Sat, 02 Nov 1996 00:00:00 GMT"}
    record_page(user, "https://a.test/old", document("https://a.test/old", "antique", headers=modified))
    visit = record_page(user, "https://a.test/feed", "<p>Loading", rendering=RENDERING)
    with Recorder(user) as recorder:
        recorder.dropped_text(DroppedText("a fleeting post", visit.started + 2000), visit)
        recorder.rendering(Rendering("<p>Second screen", visit.started + 3000), visit)
    return user


@pytest.fixture(scope="module")
def archive(user):
    with Archive.open(user.archive_path) as opened:
        [page] = opened.pages.spellings("https://a.test/old")
        opened.annotations.write_note(page.id, "Ask Grandmère")
        opened.annotations.tag([page.id], ["heirloom"])
        catch_up(opened)
        yield opened


def found(archive, text, moment=LATEST, **options):
    return search(archive, parse_query(text, **options), moment).listed


def names(*arguments, **options):
    return " ".join(sorted(result.hit.url.rpartition("/")[2] for result in found(*arguments, **options)))


def test_queries(archive):
    expected = {
        "tide": "moon tides",
        '"spring tide"': "tides",
        "“spring tide”": "tides",
        "tide -moon": "tides",
        "tide -harbour": "moon",
        "quay calm": "",
        "harbour quay": "tides",
        "tid": "",
        "tid*": "moon tides",
        "site:sea.test": "moon tides",
        "tide site:https://BLOG.sea.test/": "moon",
        "tide -site:blog.sea.test": "tides",
        "tide after:202602": "tides",
        "tide before:202602": "tides",
        "tide during:202602": "moon",
        "securite L'OEUVRE": "fr",
        "unbelievable": "fr",
        "secretive": "",
        "inert": "",
        "京都 設定 都 猫 ﾌｧｲﾙ apache をApacheで 環境": "ja",
        "定設": "",
        "albatross": "pdf",
        "a.test/bad": "bad",
        "walrus narwhal": "feed",
        "walrus -second": "",
        "second": "feed",
        "fleeting": "feed",
        "loading": "feed",
        "antique grandmere heirloom": "old",
        "antique -heirloom": "",
        "tide after:nonsense": "moon tides",
    }
    assert {text: names(archive, text) for text in expected} == expected
    assert names(archive, "albat", is_unfinished=True) == "pdf"
    assert [page.url for page in find_pages(archive, ["Qua", "sea.test"], 5)] == ["https://www.sea.test/tides"]


def test_a_moment_searches_its_snapshot_by_either_clock(archive):
    assert [names(archive, "quay", parse_moment(at)) for at in ("2025", "202602", "202604")] == ["", "tides", ""]
    assert [names(archive, "antique", parse_moment("1997", clock)) for clock in Clock] == ["", "old"]


def test_a_result_is_the_latest_place_that_had_the_text(archive):
    hits = [found(archive, text)[0].hit for text in ("quay", "neap", "walrus", "fleeting")]
    assert [(hit.place.name, hit.is_earlier) for hit in hits] == [
        ("SOURCE", True),
        ("SOURCE", False),
        ("RENDERING", False),
        ("DROPPED", False),
    ]
    assert hits[2].place_id == archive.visits.renderings(hits[2].visit_id)[0].id


def test_snippets_mark_the_text_as_it_was_written(archive):
    assert found(archive, "securite oeuvre")[0].snippet.pieces == (
        "La ",
        "SÉCURITÉ",
        " de l’",
        "œuvre",
        " unbelievable",
    )
    assert found(archive, "albatross")[0].snippet.pdf_page == 2


def test_related_pages_share_rare_words(archive):
    [page] = archive.pages.spellings("https://blog.sea.test/moon")
    assert [other.url for other in related_pages(archive, page.id, 5)] == ["https://www.sea.test/tides"]


@given(st.integers(0, len(JAPANESE)), st.integers(1, 6))
def test_any_stretch_of_japanese_is_found(archive, start, length):
    stretch = JAPANESE[start : start + length]
    if stretch.strip("。") and not any(letter.isascii() for letter in stretch):
        [result] = found(archive, stretch)
        assert result.snippet.matches == [stretch.strip("。")]


SYNTAX = [
    *'"-*:()^{}+\0\ud800 ',
    "site:",
    "after:",
    "during:",
    "NEAR",
    "OR",
    "AND",
    "NOT",
    "tide",
    "猫",
    "9999",
    "body:",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(SYNTAX) | st.text(max_size=6), max_size=12).map("".join), st.booleans())
def test_no_query_causes_an_error(archive, text, is_unfinished):
    urls = [result.hit.url for result in found(archive, text, is_unfinished=is_unfinished)]
    assert len(urls) == len(set(urls))


def test_a_huge_query_is_cut_with_a_warning(archive):
    text = " ".join(f"{sign}w{number}" for number in range(5000) for sign in ("", "-x"))
    assert not found(archive, text)
    assert not found(archive, text.replace("-", ""), parse_moment("2026"))
    assert parse_query(text).warnings


def test_the_command(user, archive):
    revoir = Revoir(user.home)
    [result] = revoir.json("search", "tide", "-moon", "--at", "202602")
    assert (result["at"], result["snippet"]) == ("2026-01-01T00:00:00.000000Z", "spring tide at the quay")
    printed = revoir("search", "quay").stdout
    assert b"Harbour" in printed and b"\x1b" not in printed
