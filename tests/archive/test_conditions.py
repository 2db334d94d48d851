from revoir.archive.db.conditions import Where
from revoir.archive.read.pages import SORT_COLUMNS
from revoir.changes.verdicts import with_verdicts
from revoir.model.query.filters import negation, parse_filter
from revoir.model.values import Kind
from tests.support.archives import exchange, record_page

A, B, C = "https://www.a.test/2003/%C3%A9t%C3%A9", "https://b.test/x_y", "http://sub.b.test/"
SELECTED = {
    "url contains 2003 and last_visit after June 2002": {A},
    "last_visit after July 2002": {B, C},
    "last_visit since July 2002": {A, B, C},
    "first_visit before June 2002": {A},
    "visited in May 2002": {A},
    "visited in June 2002": set(),
    "last_visit between 2002 and 2004": {A, B},
    "title contains ÉTÉ": {A},
    "title contains e\u0301te\u0301": {A},
    "title ends with STRASSE": {A},
    "title contains %": {B},
    "url contains _": {B},
    """title contains "' OR 1=1 --" """: set(),
    'title is ""': {C},
    'title ends with ""': {A, B, C},
    "url contains ÉTÉ": {A},
    "url contains %c3": {A},
    "url starts with b.test": {B},
    "site is WWW.A.test": {A},
    "site ends with .b.test": {C},
    "visits != 1": {A, C},
    "versions > 1": {A},
    "url is sub.b.test": {C},
    "dwell between 1 min and 90 s": {B},
    "logical_size > 2 kB": {B},
    "pinned or not valid": {B, C},
    "problem contains 404": {C},
    "changed": {A},
    "tag is #CAFÉ": {A},
    "tag is not café": {B, C},
    "has a note": {B},
    "note contains привет": {B},
}


def test_what_filters_select(user, archive):
    record_page(user, A, "<p>One", "20020515")
    record_page(user, A, "<p>Two", "20020715", title="L'été Straße")
    record_page(user, B, "<p>" + "x" * 3000, "20040615", title="100%")
    record_page(user, C, exchange(C, "Gone", kind=Kind.DOCUMENT, status=404))
    record_page(user, C, exchange(C, "<b>Gone</b>", "2027", kind=Kind.DOCUMENT, status=404), "2027")
    with_verdicts(archive, parse_filter("changed"))
    archive.database.run("UPDATE pages SET dwell_ms = 90000 WHERE id = 2")
    archive.annotations.tag([1], ["café", "work"])
    archive.annotations.pin([2, 99])
    archive.annotations.write_note(2, "ПРИВЕТ")
    for text, urls in SELECTED.items():
        where = parse_filter(text)
        assert {page.url for page in archive.pages.list(where=where)} == urls, text
        assert {page.url for page in archive.pages.list(where=negation(where))} == {A, B, C} - urls, text
        assert archive.pages.count(where) == len(archive.pages.ids(where)) == len(urls)


def test_every_sort_by_a_stored_column_reads_an_index(archive):
    for sort in SORT_COLUMNS.keys() - {"versions"}:  # Its count takes in the kept differences.
        statements = []
        archive.database.connection.exec_trace = lambda _, *call, seen=statements: seen.append(call) or True
        list(archive.pages.list(sort, limit=50))
        archive.database.connection.exec_trace = None
        [(sql, bindings)] = statements
        assert "TEMP B-TREE" not in str(archive.database.run(f"EXPLAIN QUERY PLAN {sql}", bindings)), sort


def test_text_is_only_ever_bound():
    assert "marker" not in Where(parse_filter("url is marker, tag is marker, site is marker, note is marker")).sql


def test_a_clock_is_no_change(user, archive):
    for url, later in ((A, "<p>Now 14:37<p>Tea"), (B, "<p>Now 14:37<p>Coffee"), (C, "<p>Now 16:52<p>Tea")):
        record_page(user, url, "<p>Now 09:07<p>Tea", "202606010907")
        record_page(user, url, later, "202606011437")

    def selected(text):
        return {page.url for page in archive.pages.list(where=parse_filter(text))}

    assert selected("changed") == selected("not changed") == selected("not (changed or pinned)") == set()
    with_verdicts(archive, parse_filter("changed"))
    assert (selected("changed"), selected("not changed")) == ({B, C}, {A})
    record_page(user, A, "<p>Milk", "202606011500")
    assert selected("not changed") == set()
