import pytest
from selectolax.lexbor import LexborHTMLParser

from revoir.model.addresses.urls import normalised, page_url
from tests.support.importing import all_visits, imported, row_counts
from tests.support.samples import sample

EXPORT = b"""<!DOCTYPE NETSCAPE-Bookmark-file-1>
<DL><p><DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Toolbar</H3><DL><p>
  <DT><H3>R&amp;D, old</H3><DL><p>
    <DT><A HREF="https://a.test/?a=1&copy=2&amp;b=3" ADD_DATE="1500000000" TAGS="One,two">A &lt;b&gt;</A>
  </DL><p>
  <DT><A HREF="https://b.test" ADD_DATE="1600000000000">B</A>
  <DT><A HREF="javascript:alert(1>0)">Bookmarklet</A>
</DL><p></DL><p>
"""


@pytest.mark.parametrize("name", ["chromium_nested", "firefox_nested", "safari_folded"])
def test_a_sample_gives_the_links_that_an_html_parser_finds(user, archive, name):
    path = sample(f"netscape-bookmark-parser/{name}.htm")
    links = (normalised(link.attributes["href"]) for link in LexborHTMLParser(path.read_bytes()).css("a"))
    assert imported(user, archive, path).problem is None
    assert {page.url for page in archive.pages.list()} == set(map(page_url, filter(None, links)))
    before = row_counts(archive)
    imported(user, archive, path)
    assert row_counts(archive) == before


@pytest.mark.parametrize("data", [EXPORT, b"\xef\xbb\xbf\r\n" + EXPORT.replace(b"\n", b"\r\n")])
def test_folders_become_tags(user, archive, data):
    assert imported(user, archive, data).problem is None
    assert [
        (visit.url, visit.title, visit.started, archive.annotations.of(visit.page_id).tags)
        for visit in all_visits(archive)
    ] == [
        ("https://a.test/?a=1&copy=2&b=3", "A <b>", 1500000000_000000, ("one", "r&d old", "two")),
        ("https://b.test/", "B", 1600000000_000000, ()),
    ]


def test_a_cut_export_is_reported(user, archive):
    assert "cut short" in imported(user, archive, EXPORT[:-20]).problem


def test_a_forgotten_bookmark_leaves_no_uid_to_guess_its_url_by(user, archive, revoir):
    imported(user, archive, EXPORT)
    uid = all_visits(archive)[0].uid
    revoir("forget", "a.test", "--yes")
    assert not archive.database.run("SELECT uid FROM deleted_visits UNION SELECT uid FROM forgotten_visits")
    assert imported(user, archive, EXPORT).tally.new_visits == 0
    assert imported(user, archive, EXPORT, restore=True).tally.new_visits == 1
    assert all_visits(archive)[0].uid == uid


def test_a_character_reference_of_thousands_of_digits_is_read_as_a_browser_reads_it(user, archive):
    title = f"&#{'0' * 5000}65; &#{'1' * 5000};"
    data = f'<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF="https://a.test/">{title}</A></DL>'
    assert imported(user, archive, data.encode()).problem is None
    assert [visit.title for visit in all_visits(archive)] == ["A \ufffd"]
