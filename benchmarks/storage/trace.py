"""Disk for a browsing trace, beside pywb's WARC.gz of the same requests: `python -m benchmarks.storage.trace [VIEWS]`.

The recording browser reads the Python and Apache manuals. Half of the views are revisits, and three in ten of those
find the page edited. Each request in the archive is then made again through pywb's recording proxy.
"""

import io
import mimetypes
import random
import sys
import tempfile
from collections import Counter
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import WARCWriter

from benchmarks import peers
from benchmarks.corpus import APACHE, PYTHON, SITES, edited
from revoir.home.user import User
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.command import Revoir, wait_for
from tests.support.servers.site import Answer, Site

REVISITED, EDITED = 0.5, 0.3
TARGET = 0.5
MANUALS = {"python": (SITES[PYTHON][0], "*/*.html"), "apache": (SITES[APACHE][0], "en/**/*.html")}


def trace(views):
    """Each view's path, and the page's source by then."""
    chance = random.Random(1)
    unseen = [
        (f"/{name}/{path.relative_to(folder)}", path)
        for name, (folder, pattern) in MANUALS.items()
        for path in sorted(folder.glob(pattern))
    ]
    chance.shuffle(unseen)
    sources = {}
    for _ in range(views):
        if sources and chance.random() < REVISITED:
            path = chance.choice(list(sources))
            if chance.random() < EDITED:
                sources[path] = edited(sources[path], chance)
        else:
            path, file = unseen.pop()
            sources[path] = file.read_bytes()
        yield path, sources[path]


def serve_components(site):
    def answer(file, _):
        return Answer(file.read_bytes(), mimetypes.guess_type(file)[0], headers={"Cache-Control": "max-age=3600"})

    for name, (folder, _) in MANUALS.items():
        for file in filter(Path.is_file, folder.rglob("*")):
            site[f"/{name}/{file.relative_to(folder)}"] = partial(answer, file)


def record(site, views, user):
    """The requests of each view."""
    with RecordedBrowser(user, "--window-size=1280,900", "about:blank") as browser:
        tab = browser.open("about:blank")
        for path, source in views:
            site[path] = source
            browser.go(tab, site.url(path))
            wait_for(partial(browser.archive.visits.renderings, browser.visits(site.url(path))[-1].id))
            yield [one.exchange.url for one in browser.components(site.url(path))]


def record_in_pywb(site, views, requests, folder):
    headers = dict(site.received[0].headers)
    with peers.pywb_recording(folder) as (_, options):
        proxy = urlsplit(options[options.index("-x") + 1]).netloc
        for (path, source), urls in zip(views, requests, strict=True):
            site[path] = source
            for url in urls:
                assert url.startswith(site.url()), url
                connection = HTTPConnection(proxy, timeout=60)
                connection.request("GET", url, headers=headers)
                connection.getresponse().read()
                connection.close()
    assert peers.records_stored(folder) == sum(map(len, requests)), "pywb lost requests"
    [warc] = folder.glob("collections/rec/archive/*.warc.gz")
    return warc


def revisit_size(record):
    names = ("WARC-Target-URI", "WARC-Payload-Digest", "WARC-Target-URI", "WARC-Date")
    writer = WARCWriter(written := io.BytesIO())
    fields = map(record.rec_headers.get_header, names)
    writer.write_record(writer.create_revisit_record(*fields, http_headers=record.http_headers))
    return written.tell()


def warc_sizes(warc, pages):
    """As recorded; without the components that a browser would have cached; and with repeated bodies as revisits."""
    sizes, asked, digests = Counter(), Counter(), set()
    with warc.open("rb") as file:
        records = ArchiveIterator(file)
        for record in records:
            url, digest = map(record.rec_headers.get_header, ("WARC-Target-URI", "WARC-Payload-Digest"))
            size = deduplicated = records.get_record_length()
            if record.rec_type == "response":
                deduplicated = revisit_size(record) if digest in digests else size
                digests.add(digest)
            asked[record.rec_type, url] += 1
            sizes["pywb"] += size
            sizes["deduplicated"] += deduplicated
            sizes["pywb behind a cache"] += size if url in pages or asked[record.rec_type, url] == 1 else 0
    return sizes


def archive_sizes(user):
    revoir = Revoir(user.home)
    assert revoir.json("search", "the")  # Finishes the index.
    before = revoir.json("stats")
    revoir("compact")
    revoir("verify")
    after = revoir.json("stats")
    print(
        f"{after['renderings']} renderings;", *(f"{each['type']} {each['bytes']:,};" for each in after["space_by_type"])
    )
    print(f"rows and search index {after['disk_bytes'] - after['stored_body_bytes']:,}")
    return {"Revoir, before deltas": before["disk_bytes"], "Revoir": after["disk_bytes"]}


def main(count=100):
    views = list(trace(count))
    with tempfile.TemporaryDirectory() as name, Site() as site:
        user = User(Path(name, "home"))
        serve_components(site)
        requests = list(record(site, views, user))
        sizes = archive_sizes(user)
        pages = {site.url(path) for path, _ in views}
        sizes |= warc_sizes(record_in_pywb(site, views, requests, Path(name)), pages)
    print(f"{count} views of {len(pages)} pages, {len(set(views))} sources, {sum(map(len, requests))} requests")
    print(f"{'':24}{'bytes':>12}{'a view':>10}{'a page':>10}  Revoir's share")
    for label, size in sizes.items():
        print(f"{label:24}{size:12,}{size // count:10,}{size // len(pages):10,}  {sizes['Revoir'] / size:.2f}")
    return int(sizes["Revoir"] > TARGET * sizes["pywb"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
