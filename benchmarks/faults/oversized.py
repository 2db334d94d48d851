"""Input past the limits of docs/limits.md, at their real sizes, given to the real command under the cap."""

import gzip
import io
import os
import random
import shutil
import zipfile

from benchmarks.faults.child import revoir, verified
from revoir.model import limits
from revoir.model.limits import MIB
from tests.support import warcs
from tests.support.raw_origin import RawOrigin

URL = "https://a.test/"
NESTINGS = {
    "div": "<div>",
    "lists": "<ul><li>",
    "tables": "<table><tr><td>",
    "formatting": "<b><i>",
    "SVG names outside SVG": "<path><stop></x>",
    "end tags in comments": "<div><!--</div>-->",
    "end tags in attributes": '<div title="</div>">',
    "end tags in raw text": "<div><style></div></style>",
    "end tags that are ignored": "<span><div></span>",
    "end tags out of scope": "<div><object></div>",
}


def nested(folder, markup):
    """A page 100,000 deep is stored, and each command that reads it answers or refuses."""
    home, body = folder / "home", b"<title>deep</title>" + markup.encode() * 100_000
    earlier = warcs.response(URL, b"<p>shallow", date="2019-01-01T00:00:00Z")
    runs = [revoir(home, "import", _file(folder, "deep.warc", earlier, warcs.response(URL, body)))]
    runs.append(revoir(home, "wrap", URL, "p", "--at", "2021", expect=(2,)))
    assert "deep" in runs[-1].output
    for arguments in (("search", "deep"), ("diff", URL), ("timeline", URL), ("export", folder / "out.html", URL)):
        runs.append(revoir(home, *arguments, expect=(0, 1, 2)))
    assert revoir(home, "cat", URL).output.encode() == body and len(verified(home)) == 2
    return max(runs, key=lambda ended: ended.seconds)


def past_limits(folder):
    """Yields each limit's name, and how its command ended."""
    home = folder / "home"
    revoir(home, "import", _file(folder, "one.warc", warcs.response(URL, b"<p>one")))
    for name, arguments, code, cause in _cases(folder / "input"):
        ended = revoir(home, *arguments, expect=(code,))
        assert cause in ended.output, (name, ended.output[-300:])
        yield name, ended
    assert verified(home)
    shutil.rmtree(folder / "input")


def _cases(folder):
    folder.mkdir()
    yield from _typed(_file(folder, "page.html", b"<div>x" * 400))
    yield from _read(folder)
    yield from _imported(folder)
    yield from _stored(folder)
    yield from _live()


def _typed(page):
    yield "URL", ("cat", URL + "x" * limits.URL_CHARACTERS), 2, "65,536"
    yield "search query", ("search", "one " * 20_000), 0, "first 32 parts"
    yield "#search# keys", ("cat", "#search=" + "-".join(f"k{n}" for n in range(1000)) + "#"), 2, "32"
    yield "filter length", ("list", "--where", "title is " + "x" * 100_000), 2, "4,000"
    yield "filter tests", ("list", "--where", " or ".join(["pinned"] * 300)), 2, "100"
    yield "filter depth", ("list", "--where", "(" * 1900 + "pinned" + ")" * 1900), 2, "20"
    yield "note", ("note", URL, "x" * 100_000), 2, "50,000"
    yield "tag name", ("tag", URL, "x" * 100_000), 2, "100"
    yield "tags at once", ("tag", URL, *(f"t{n}" for n in range(1000))), 2, "50"
    yield "quota", ("config", "quota", "1 kB"), 2, "smallest quota"
    yield "wrapper length", ("wrap", page, "a " * 50_000), 2, "4,000"
    yield "wrapper depth", ("wrap", page, ":not(" * 600 + "a" + ")" * 600), 2, "20"
    yield "wrapper searches", ("wrap", page, ":is(p" + " div" * 30 + ")"), 2, "2 searches"
    yield "wrapper nodes", ("wrap", page, "* {a: * {a: * {a: *}}}"), 2, "1,000,000"


def _read(folder):
    yield "HTML size", ("wrap", _file(folder, "a.html", b"<p>", *[b"x" * MIB] * 65), "p"), 2, "64 MiB"
    unclosed = (b"<p><b id=%d>x</p>" % number for number in range(3000))
    yield "HTML reopened tags", ("wrap", _file(folder, "a.html", *unclosed), "p"), 2, "unclosed"
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e12;</a>'
    yield "XML entities", ("wrap", _file(folder, "a.xml", laughs.encode()), "a"), 2, "entit"
    yield "XML depth", ("wrap", _file(folder, "a.xml", b'<?xml version="1.0"?>', b"<a>" * 100_000), "a"), 2, "deep"
    yield "rules file", ("rules", "list", "-f", _file(folder, "rules.toml", b"#\n" * 5_000_000)), 2, "4.0 MB"


def _imported(folder):
    block = [b"x" * MIB] * 300
    head = warcs.message("WARC/1.0", "WARC-Type: resource", f"WARC-Target-URI: {URL}bomb", f"WARC-Date: {warcs.DATE}")
    head = head[:-2] + b"Content-Length: %d\r\n\r\n" % (3000 * MIB)
    bomb = _file(folder, "big", gzip.compress(head), gzip.compress(block[0]) * 3000)
    yield "gzipped WARC", ("import", bomb), 2, "expand"
    yield "zip", ("import", _file(folder, "big", _zipped("a.warc", head, *block))), 2, "expand"
    data = _zipped("a.warc", warcs.response(URL, b"<p>one"))
    for _ in range(50):
        data = _zipped("a.wacz", data)
    yield "nested zips", ("import", _file(folder, "big", data)), 2, "nested"
    yield "HAR entry", ("import", _file(folder, "big", b'{"log": {"entries": [{"a": "', *block)), 2, "256"
    deep = _file(folder, "big", b'{"log": {"entries": [{"a": ', b"[" * 100_000)
    yield "HAR nested 100,000 deep", ("import", deep), 2, "too deeply"
    mhtml = b'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="b"\r\n\r\n--b\r\n\r\n'
    yield "MHTML part", ("import", _file(folder, "big", mhtml, *block)), 2, "256"
    yield "bookmarks", ("import", _file(folder, "big", b"<!DOCTYPE NETSCAPE-Bookmark-file-1>", *block)), 2, "256"
    encoded = warcs.response(URL + "bomb", gzip.compress(block[0]) * 300, warcs.HTML, "Content-Encoding: gzip")
    yield "decompression, on import", ("import", _file(folder, "big", encoded)), 0, "1 gap"
    yield "decompression, the gap", ("show", URL + "bomb"), 0, "expand"
    images = "".join(f"<img src=/{n}>" for n in range(20_000)).encode()
    parts = [warcs.response(f"{URL}{n}", b"i", "Content-Type: image/png") for n in range(6000)]
    yield (
        "components",
        ("import", _file(folder, "big", warcs.response(URL + "many", images), *parts)),
        0,
        "6,001 exchanges",
    )
    text = warcs.response(URL + "long", b"<title>" + b"t" * MIB + b"</title>early " + b"word " * 4_000_000 + b"late")
    yield "title", ("import", _file(folder, "big", text)), 0, "1 visit"
    yield "indexed text", ("search", "early"), 0, URL + "long"


def _stored(folder):
    history = _file(folder, "big", b"SQLite format 3\0")
    os.truncate(history, 3 * limits.GIB)
    yield "browser history", ("import", history), 2, "2 GiB"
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
    yield "headers and stacked encodings", ("import", _file(folder, "big", *records)), 0, "gap"
    yield "stacked encodings, the gap", ("show", URL + "stacked"), 0, "encodings"
    yield "stored redirects", ("cat", URL + "r0"), 1, "redirect"
    yield "comparison", ("diff", URL + "diff"), 0, "whole"
    yield "component of one HTML file", ("export", folder / "out.html", URL + "poster"), 0, "poster.png"


def _live():
    def never_end(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while True:
            connection.sendall(b"x" * MIB)

    with RawOrigin(never_end) as origin:
        yield "live page", ("wrap", origin.url, "p"), 2, "16 MiB"
    with RawOrigin(b"HTTP/1.1 302 Found\r\nLocation: x/\r\nConnection: close\r\n\r\n") as origin:
        yield "live redirects", ("wrap", origin.url, "p"), 2, "redirect"


def _file(folder, name, *pieces):
    with (folder / name).open("wb") as file:
        file.writelines(pieces)
    return folder / name


def _zipped(name, *pieces):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("datapackage.json", "{}")
        with opened.open(f"archive/{name}", "w") as member:
            for piece in pieces:
                member.write(piece)
    return data.getvalue()
