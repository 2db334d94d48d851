import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing, suppress

import cramjam
import pytest

from revoir.formats.lists.dialects import DIALECTS, dialect_of
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.moments import SECOND
from tests.support.importing import all_visits, imported, row_counts

URL, TITLE, ADDED, ISO = "https://a.test/?a=1&b=2", "Crème, <b>", 1714557600, "2024-05-01T10:00:00"
HREF, TEXT = URL.replace("&", "&amp;"), "Crème, &lt;b&gt;"
PLACE = {"title": TITLE, "dateAdded": ADDED * SECOND + 5, "type": "text/x-moz-place", "uri": URL, "tags": "maps"}
FIREFOX = json.dumps(
    {
        "guid": "root________",
        "children": [
            {"title": "toolbar", "root": "toolbarFolder", "children": [{"title": "Sea", "children": [PLACE, {}]}]},
            {"title": "tags", "root": "tagsFolder", "children": [{"title": "x", "children": [PLACE]}]},
        ],
    }
)
NODE = {"name": TITLE, "url": URL, "date_added": str((ADDED + 11644473600) * SECOND + 5)}
LINK = f'<DT><A HREF="{HREF}" ADD_DATE="{ADDED}" TAGS="Sea,maps">{TEXT}</A>\n'
EXPORTS = {
    "Netscape": f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><DT><H3>Unsorted</H3><DL>\n{LINK}</DL></DL>",
    "Netscape with no doctype": f"<TITLE>Bookmarks</TITLE>\n<DL><p>\n{LINK}</DL>",
    "Netscape with no list": f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n{LINK}",
    "Netscape with neither": LINK,
    "Pocket HTML": f"""<!DOCTYPE html><html><head><title>Pocket Export</title></head><body><h1>Read Archive</h1>
        <ul><li><a href="{HREF}" time_added="{ADDED}" tags="sea,maps">{TEXT}</a></li></ul></body></html>""",
    "Pocket CSV": f'title,url,time_added,tags,status\n"{TITLE}",{URL},{ADDED},sea|maps,unread\n',
    "Pocket CSV from a spreadsheet": f'My list\n\nTitle;URL;Time_added;Tags\n;;;\n"{TITLE}";{URL};{ADDED};sea|maps',
    "Instapaper CSV": f'URL,Title,Selection,Folder,Timestamp,Tags\n{URL},"{TITLE}",,Sea,{ADDED},"[""maps""]"\n',
    "Raindrop CSV": f'id,title,note,url,folder,tags,created\n1,"{TITLE}",,{URL},Sea / Maps,"sea, maps",{ISO}.250Z\n',
    "Pinboard XML": f"""<?xml version="1.0" encoding="UTF-8"?>\n<posts user="ann">
        <post href="{HREF}" time="{ISO}Z" description="{TEXT}" extended="" tag="sea maps" /></posts>""",
    "Pinboard JSON": json.dumps(
        [{"href": URL, "description": TITLE, "extended": "", "time": f"{ISO}Z", "tags": "sea maps"}]
    ),
    "Chrome": json.dumps(
        {
            "roots": {
                "bookmark_bar": {
                    "name": "Bookmarks bar",
                    "children": [{"name": "Sea", "children": [{"name": "Maps", "children": [NODE]}]}],
                },
                "trash": {"children": [NODE | {"url": "https://deleted.test/"}]},
            }
        }
    ),
    "Firefox": FIREFOX,
}
BACKUP = b"mozLz40\0" + bytes(cramjam.lz4.compress_block(FIREFOX.encode()))
INSTAPAPER_HTML = f"""<!DOCTYPE html><title>Instapaper: Export</title><h1>Unread</h1><ol><li><a href="https://b.test">B</a>
    </ol><h1>Sea</h1><ol><li><a href="{HREF}">{TEXT}</a></ol>"""
HISTORY = json.dumps(
    {
        "Browser History": [
            {"page_transition": "LINK", "title": "Trains", "url": "https://t.test/", "time_usec": 1700000000123456},
            {"page_transition": "AUTO_SUBFRAME", "url": "https://frame.test/", "time_usec": 1700000000123456},
            {"url": "https://undated.test/"},
        ],
        "Session": [],
    }
)
EXPECTED = [(URL, TITLE, ADDED * SECOND, ("maps", "sea"))]


def listed(archive):
    return [(one.url, one.title, one.started, archive.annotations.of(one.page_id).tags) for one in all_visits(archive)]


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as opened:
        for name, data in members.items():
            opened.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_same_bookmark_once_however_it_was_saved(user, archive, name):
    text = EXPORTS[name]
    for data in (text.encode("utf-16"), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode()):
        outcome = imported(user, archive, data)
        assert (outcome.problem, outcome.tally.visits, outcome.tally.remarks) == (None, 1, [])
        assert listed(archive) == EXPECTED


def test_firefoxs_database_and_backups_give_one_bookmark(user, archive, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "places.sqlite")) as database:
        database.executescript(
            f"""CREATE TABLE moz_historyvisits (id, place_id, visit_date, from_visit, visit_type);
            CREATE TABLE moz_places AS SELECT 1 AS id, '{URL}' AS url, 'Other' AS title;
            CREATE TABLE moz_bookmarks (id, type, fk, parent, title, dateAdded, guid);
            INSERT INTO moz_bookmarks VALUES (1, 2, NULL, 1, '', 0, 'root________'),
                (2, 2, NULL, 1, 'unfiled', 0, 'unfiled_____'), (3, 2, NULL, 1, 'tags', 0, 'tags________'),
                (4, 2, NULL, 2, 'Sea', 0, 'a'), (5, 2, NULL, 3, 'maps', 0, 'b'),
                (6, 1, 1, 4, '{TITLE}', {ADDED * SECOND + 5}, 'c'), (7, 1, 1, 5, NULL, 1600000000000000, 'd')"""
        )
    for file in (path, BACKUP, FIREFOX.encode(), EXPORTS["Netscape"].encode()):
        assert imported(user, archive, file).tally.visits == 1
        assert listed(archive) == EXPECTED


def test_undated_bookmarks_come_in_once_and_what_was_removed_stays_out(user, archive, revoir):
    data = INSTAPAPER_HTML.encode()
    for _ in range(2):
        [remark] = imported(user, archive, data).tally.remarks
        assert remark == "bookmarks with no date, which take that of their first import: 2 (entry 1, 2)"
    assert {url: tags for url, _, _, tags in listed(archive)} == {"https://b.test/": (), URL: ("sea",)}
    archive.annotations.untag([visit.page_id for visit in all_visits(archive)], ["sea"])
    revoir("forget", "b.test", "--yes")
    tally = imported(user, archive, data).tally
    assert (tally.new_visits, tally.deleted, tally.removed_marks) == (0, 1, 1)
    assert [(url, tags) for url, _, _, tags in listed(archive)] == [(URL, ())]


def test_a_takeout_zip_gives_chromes_lists_and_names_what_it_leaves_out(user, archive):
    data = zipped(
        {
            "Takeout/Chrome/Verlauf.json": HISTORY,
            "Takeout/Chrome/Leseliste.html": EXPORTS["Netscape"],
            "Takeout/Chrome/Passwords.csv": "name,url,username,password\na,https://bank.test/,ann,secret",
            "Takeout/Drive/theirs.html": INSTAPAPER_HTML,
        }
    )
    assert imported(user, archive, data).tally.remarks == [
        "left out frames: 1 (entry 2)",
        "left out visits with an impossible time: 1 (entry 3)",
        "left out files that are no list of links: 2 (Takeout/Chrome/Passwords.csv, Takeout/Drive/theirs.html)",
    ]
    assert listed(archive) == [("https://t.test/", "Trains", 1700000000123456, ()), *EXPECTED]
    before = row_counts(archive)
    imported(user, archive, data)
    assert row_counts(archive) == before


def test_a_damaged_part_of_pockets_zip_does_not_stop_the_next(user, archive):
    parts = {"part_000000.csv": 'title,url,time_added\n"Cut', "part_000001.csv": EXPORTS["Pocket CSV"]}
    assert "in 'part_000000.csv': it is cut short" in imported(user, archive, zipped(parts)).problem
    assert listed(archive) == EXPECTED


def test_rows_that_lose_something_are_counted_and_named(user, archive):
    rows = [*["see above,,,"] * 4, "mailto:ann@a.test,,,", f"{URL},,01/05/2024,Mine"]
    assert imported(user, archive, "\n".join(["url,tags,created,note", *rows]).encode()).tally.remarks == [
        "left out entries with no valid address: 4 (entry 1, 2, 3, …)",
        "bookmarks with a date that cannot be read, which take that of their first import: 1 (entry 6)",
        "bookmarks whose note or description is not imported: 1 (entry 6)",
        "left out 1 visit to excluded sites or not to the web",
    ]


BAD_FILES = [
    ("it is not a Revoir", b'<!doctype html><title>News</title><nav></nav><dl><dt><a href="https://a.test/">A</a>'),
    ("it is not a Revoir", zipped({"a.csv": "url,name\nhttps://a.test/,A"})),
    ("not UTF-8", EXPORTS["Pocket CSV"].encode("cp1252")),
    ("cut short", EXPORTS["Pinboard XML"][:90].encode()),
    ("cut short", EXPORTS["Chrome"][:-5].encode()),
    ("cut short", BACKUP[:-5]),
    ("over the limit", BACKUP[:8] + (limits.IMPORTED_PART_BYTES + 1).to_bytes(4, "little") + BACKUP[12:]),
]


def test_a_bad_file_gets_its_cause(user, archive):
    for cause, data in BAD_FILES:
        assert cause in imported(user, archive, data).problem
    assert not any(row_counts(archive).values())


def test_every_dialect_has_an_example_and_damage_to_it_is_bad_input():
    files = [BACKUP, *(text.encode() for text in (*EXPORTS.values(), INSTAPAPER_HTML, HISTORY))]
    assert set(map(dialect_of, files)) == set(DIALECTS.values())
    chance = random.Random(1)
    for data in files * 60:
        at = chance.randrange(len(data))
        damaged = data[:at] + chance.choice([b"", b'"', b"[", b"\0", b"\xff", b"<"]) + data[at + chance.randrange(9) :]
        with suppress(BadInputError):
            list(dialect_of(data).rows(io.BytesIO(damaged)))
