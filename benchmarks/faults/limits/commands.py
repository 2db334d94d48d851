"""Limits that one command meets. Each case has a name, the arguments, the exit code and words of the message.

Any further words must not be in it.
"""

import gzip
import io
import json
import os
import random
import shutil
import zipfile

import zstandard

from benchmarks.faults.child import measured, revoir, verified
from benchmarks.faults.pages import URL, written
from revoir.model import limits
from revoir.model.limits import MIB
from tests.support import warcs
from tests.support.servers.raw_origin import RawOrigin


def trials(folder):
    home = folder / "home"
    revoir(home, "import", written(folder, "one.warc", warcs.response(URL, b"<p>one")))
    for name, arguments, code, cause, *absent in _cases(folder / "input"):
        ended = measured(home, *arguments, expect=(code,))
        assert cause in ended.output and not any(one in ended.output for one in absent), (name, ended.output[-300:])
        yield name, ended
    assert verified(home)
    shutil.rmtree(folder / "input")


def _cases(folder):
    folder.mkdir()
    yield from _typed(written(folder, "page.html", b"<div>x" * 400))
    yield from _read(folder)
    yield from _imported(folder)
    yield from _stored(folder)
    yield from _compared(folder)
    yield from _exported(folder)
    yield from _exchanged(folder)
    yield from _live()


def _typed(page):
    yield "URL_CHARACTERS", ("cat", URL + "x" * limits.URL_CHARACTERS), 2, "65,536"
    yield "QUERY_CHARACTERS", ("search", "one " * 20_000), 0, "first 32 parts"
    yield "SEARCH_KEYS", ("cat", "#search=" + "-".join(f"k{n}" for n in range(1000)) + "#"), 2, "32"
    yield "MOMENT_CHARACTERS", ("cat", URL, "--at", "1 day " * 20_000), 2, "200 characters"
    yield "FILTER_CHARACTERS", ("list", "--where", "title is " + "x" * 100_000), 2, "4,000"
    yield "FILTER_TESTS", ("list", "--where", " or ".join(["pinned"] * 300)), 2, "100"
    yield "FILTER_DEPTH", ("list", "--where", "(" * 1900 + "pinned" + ")" * 1900), 2, "20"
    yield "NOTE_CHARACTERS", ("note", URL, "x" * 100_000), 2, "50,000"
    yield "NAME_CHARACTERS", ("tag", URL, "x" * 100_000), 2, "100"
    yield "TAGS_AT_ONCE", ("tag", URL, *(f"t{n}" for n in range(1000))), 2, "50"
    yield "SMALLEST_QUOTA_BYTES", ("config", "quota", "1 kB"), 2, "smallest quota"
    yield "WRAPPER_CHARACTERS", ("wrap", page, "a " * 50_000), 2, "4,000"
    yield "WRAPPER_DEPTH", ("wrap", page, ":not(" * 600 + "a" + ")" * 600), 2, "20"
    yield "WRAPPER_SEARCHES", ("wrap", page, ":is(p" + " div" * 30 + ")"), 2, "2 searches"
    yield "WRAPPER_NODES", ("wrap", page, "* {a: * {a: * {a: *}}}"), 2, "1,000,000"


def _read(folder):
    yield "PARSED_BYTES", ("wrap", written(folder, "a.html", b"<p>", *[b"x" * MIB] * 65), "p"), 2, "64 MiB"
    unclosed = (b"<p><b id=%d>x</p>" % number for number in range(3000))
    yield "HTML_REOPENED", ("wrap", written(folder, "a.html", *unclosed), "p"), 2, "unclosed"
    in_one_block = (b"<p>", *(b"<b id=%d>" % number for number in range(300)), b"<p>x</p>" * 10_000)
    yield "HTML_REOPENED, from one block", ("wrap", written(folder, "a.html", *in_one_block), "p"), 2, "unclosed"
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e12;</a>'
    yield "XML entities that nest", ("wrap", written(folder, "a.xml", laughs.encode()), "a"), 2, "entit"
    long_entity = b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "%b">]><a>&e;</a>' % (b"x" * 257)
    yield "XML_ENTITY_CHARACTERS", ("wrap", written(folder, "a.xml", long_entity), "a"), 2, "entit"
    yield (
        "HTML_DEPTH in XML",
        ("wrap", written(folder, "a.xml", b'<?xml version="1.0"?>', b"<a>" * 100_000), "a"),
        2,
        "deep",
    )
    yield "RULE_FILE_BYTES", ("rules", "list", "-f", written(folder, "rules.toml", b"#\n" * 5_000_000)), 2, "4.0 MB"


def _imported(folder):
    block = [b"x" * MIB] * 300
    head = warcs.message("WARC/1.0", "WARC-Type: resource", f"WARC-Target-URI: {URL}bomb", f"WARC-Date: {warcs.DATE}")
    head = head[:-2] + b"Content-Length: %d\r\n\r\n" % (3000 * MIB)
    bomb = written(folder, "big", gzip.compress(head), gzip.compress(block[0]) * 3000)
    yield "DECOMPRESSION_RATIO of a WARC", ("import", bomb), 2, "expand"
    yield "ZIP_EXPANDED_BYTES", ("import", written(folder, "big", _zipped("a.warc", head, *block))), 2, "expand"
    data = _zipped("a.warc", warcs.response(URL, b"<p>one"))
    for _ in range(50):
        data = _zipped("a.wacz", data)
    yield "ZIP_DEPTH", ("import", written(folder, "big", data)), 2, "nested"
    yield (
        "IMPORTED_PART_BYTES in HAR",
        ("import", written(folder, "big", b'{"log": {"entries": [{"a": "', *block)),
        2,
        "256",
    )
    deep = written(folder, "big", b'{"log": {"entries": [{"a": ', b"[" * 100_000)
    yield "HAR nested 100,000 deep", ("import", deep), 2, "too deeply"
    mhtml = b'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="b"\r\n\r\n--b\r\n\r\n'
    yield "IMPORTED_PART_BYTES in MHTML", ("import", written(folder, "big", mhtml, *block)), 2, "256"
    yield (
        "IMPORTED_PART_BYTES of bookmarks",
        ("import", written(folder, "big", b"<!DOCTYPE NETSCAPE-Bookmark-file-1>", *block)),
        2,
        "256",
    )
    encoded = warcs.response(URL + "bomb", gzip.compress(block[0]) * 300, warcs.HTML, "Content-Encoding: gzip")
    yield "DECOMPRESSED_BYTES", ("import", written(folder, "big", encoded)), 0, "1 gap"
    yield "DECOMPRESSED_BYTES, the gap", ("show", URL + "bomb"), 0, "expand"
    images = "".join(f"<img src=/{n}>" for n in range(20_000)).encode()
    parts = [warcs.response(f"{URL}{n}", b"i", "Content-Type: image/png") for n in range(6000)]
    yield (
        "IMPORTED_COMPONENTS",
        ("import", written(folder, "big", warcs.response(URL + "many", images), *parts)),
        0,
        "6,001 exchanges",
    )
    text = warcs.response(URL + "long", b"<title>" + b"t" * MIB + b"</title>early " + b"word " * 4_000_000 + b"late")
    yield "TITLE_CHARACTERS", ("import", written(folder, "big", text)), 0, "1 visit"
    yield "INDEXED_CHARACTERS", ("search", "early"), 0, URL + "long"


def _stored(folder):
    history = written(folder, "big", b"SQLite format 3\0")
    os.truncate(history, 3 * limits.GIB)
    yield "HISTORY_BYTES", ("import", history), 2, "2 GiB"
    chance, stacked = random.Random(0), b"<p>"
    for _ in range(100):
        stacked = gzip.compress(stacked)
    words = ("<p>" + chance.randbytes(3_000_000).hex(" ", 2) for _ in range(2))
    records = [
        warcs.response(URL + "stacked", stacked, warcs.HTML, "Content-Encoding: " + ", ".join(["gzip"] * 100)),
        warcs.response(URL + "headers", b"<p>kept", warcs.HTML, *(f"X-{n}: {'x' * 1000}" for n in range(400))),
        *(warcs.response(f"{URL}r{n}", b"", f"Location: /r{(n + 1) % 100}", status=302) for n in range(100)),
        *(warcs.response(URL + "diff", text.encode(), date=f"200{n}-01-01T00:00:00Z") for n, text in enumerate(words)),
        warcs.response(URL + "poster", b"<img src=poster.png>"),
        warcs.response(URL + "poster.png", bytes(100 * MIB), "Content-Type: image/png"),
    ]
    yield "HEADER_BYTES in a WARC", ("import", written(folder, "big", *records)), 0, "gap"
    yield "STACKED_ENCODINGS", ("show", URL + "stacked"), 0, "encodings"
    yield "REDIRECTS, stored", ("cat", URL + "r0"), 1, "redirect"
    yield "DIFF_CHARACTERS", ("diff", URL + "diff"), 0, "whole"
    yield "SINGLE_FILE_COMPONENT_BYTES", ("export", folder / "out.html", URL + "poster"), 0, "poster.png"


def _compared(folder):
    chance = random.Random(0)

    def shuffled(lines, times):
        """Lines that all repeat, so that only the unique ones between the stretches can anchor."""
        return "".join(
            f"<p>anchor {stretch}" + "".join(f"<p>{line}" for line in chance.choices("abcdefgh", k=lines))
            for stretch in range(times)
        )

    def edited(count):
        return ["".join(f"<p>line {n}<p>{word} {n}" for n in range(count)) for word in ("fern", "moss")]

    pages = {
        "stretch": [shuffled(25_000, 1) for _ in range(2)],
        "stretches": [shuffled(19_000, 13) for _ in range(2)],
        "edits": edited(2 * limits.FOLDED_DIFFERENCES),
    }
    records = [
        warcs.response(URL + name, text.encode(), date=f"200{number}-01-01T00:00:00Z")
        for name, versions in pages.items()
        for number, text in enumerate(versions)
    ]
    yield "versions to compare", ("import", written(folder, "big", *records)), 0, "6 visits"
    yield "DIFF_CELLS_AT_ONCE", ("diff", URL + "stretch"), 0, "whole"
    yield "DIFF_CELLS", ("diff", URL + "stretches"), 0, "whole"
    yield "FOLDED_DIFFERENCES", ("timeline", URL + "edits", "--json"), 0, "moss 100", "moss 101"


def _exported(folder):
    images = [warcs.response(f"{URL}{n}.png", bytes(60 * MIB + n), "Content-Type: image/png") for n in range(4)]
    album = warcs.response(URL + "album", b"".join(b"<img src=%d.png>" % n for n in range(4)))
    frames = [warcs.response(f"{URL}f{n}", b"<iframe src=f%d></iframe>" % (n + 1)) for n in range(40)]
    yield "pages to export", ("import", written(folder, "big", album, *images, *frames)), 0, "45 exchanges"
    yield "SINGLE_FILE_BYTES", ("export", folder / "album.html", URL + "album"), 2, "256 MiB"
    yield "nesting in one HTML file", ("export", folder / "frames.html", URL + "f0"), 0, "32 deep"
    yield "a long note", ("note", URL, "x" * limits.NOTE_CHARACTERS), 0, ""
    yield "a CSV cell", ("export", folder / "out.csv"), 0, "32,767"
    page_list = {"pages/pages.jsonl": b'{"url": "%b"}\n' % os.urandom(10 * MIB).hex().encode()}
    listing = _zipped("a.warc", warcs.response(URL + "listed", b"<p>listed"), others=page_list)
    yield "LISTED_PAGE_BYTES", ("import", written(folder, "big", listing)), 0, "list of pages could not be read"


def _exchanged(folder):
    yield "an exchange file", ("export", folder / "good.zip", "--where", "url contains listed"), 0, ""
    with zipfile.ZipFile(folder / "good.zip") as good:
        members = {name: good.read(name) for name in good.namelist()}
    visit, source, *_ = zstandard.ZstdDecompressor().decompressobj().decompress(members["records/0"]).splitlines()

    def with_records(data):
        with zipfile.ZipFile(folder / "bad.zip", "w") as bad:
            for name, member in (members | {"records/0": data}).items():
                bad.writestr(name, member)
        return folder / "bad.zip"

    blank = zstandard.compress(b"\n" * MIB) * 10_000
    yield "EXCHANGE_RECORDS_BYTES", ("import", with_records(blank)), 2, "32 MiB"
    source = json.loads(source)
    huge = [source | {"body": source["body"] | {"size": limits.BODY_BYTES, "part": part}} for part in (1, 2)]
    lines = b"\n".join([visit, *(json.dumps(record).encode() for record in (*huge, {"type": "end"}))])
    yield "EXCHANGE_FILE_RATIO", ("import", with_records(zstandard.compress(lines))), 2, "expands past"


def _live():
    def never_end(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while True:
            connection.sendall(b"x" * MIB)

    with RawOrigin(never_end) as origin:
        yield "FETCHED_BYTES", ("wrap", origin.url, "p"), 2, "16 MiB"
    with RawOrigin(b"HTTP/1.1 302 Found\r\nLocation: x/\r\nConnection: close\r\n\r\n") as origin:
        yield "REDIRECTS, live", ("wrap", origin.url, "p"), 2, "redirect"


def _zipped(name, *pieces, others=()):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as opened:
        for other, content in dict(others, **{"datapackage.json": "{}"}).items():
            opened.writestr(other, content)
        with opened.open(f"archive/{name}", "w") as member:
            for piece in pieces:
                member.write(piece)
    return data.getvalue()
