"""Writing WARC records by hand, quirks included, and importing them."""

import base64
import gzip
import hashlib
import uuid

from revoir.api.transfer import Transfer
from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify

DATE = "2020-05-01T10:00:00Z"
HTML = "Content-Type: text/html"


def record(kind, url, block, date=DATE, version="1.0", **fields):
    """`Refers_To="x"` becomes `WARC-Refers-To: x`."""
    fields = {"Record_ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, repr((kind, url, date, block[:999]))).urn}>"} | fields
    lines = [f"WARC/{version}", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", f"WARC-Date: {date}"]
    lines += [f"WARC-{name.replace('_', '-')}: {value}" for name, value in fields.items()]
    return message(*lines, f"Content-Length: {len(block)}", body=block) + b"\r\n\r\n"


def message(*lines, body=b""):
    return "\r\n".join([*lines, "", ""]).encode() + body


def digest(body):
    return "sha1:" + base64.b32encode(hashlib.sha1(body).digest()).decode()


def response(url, body, *headers, status=200, **fields):
    block = message(f"HTTP/1.1 {status} OK", *(headers or [HTML]), body=body)
    return record("response", url, block, **{"Payload_Digest": digest(body)} | fields)


def revisit(url, *headers, **fields):
    return record("revisit", url, message("HTTP/1.1 200 OK", *headers) if headers else b"", **fields)


def request(url, *headers, method="GET", body=b"", **fields):
    return record("request", url, message(f"{method} / HTTP/1.1", "Host: h", *headers, body=body), **fields)


def gzipped(records):
    return b"".join(gzip.compress(one, mtime=0) for one in records)


def load(user, *files):
    """Imports each path, or bytes, and gives the last outcome. The archive must be whole afterwards."""
    with Archive.open(user.archive_path) as archive, Transfer(user) as transfer:
        for file in files:
            if isinstance(file, bytes):
                (path := user.home / "given").write_bytes(file)
            else:
                path = file
            [outcome] = transfer.import_files(path)
        assert list(verify(archive)) == []
    return outcome


def exchanges(archive):
    ids = archive.database.run("SELECT id FROM exchanges ORDER BY seen, id")
    return [archive.exchanges.get(exchange_id) for (exchange_id,) in ids]


def contents(user):
    """All that an import decides, free of row ids."""
    with Archive.open(user.archive_path) as archive:
        stored = [
            (one.url, one.seen, one.method, one.status, one.headers, one.error, one.body and one.body.sha256)
            for one in exchanges(archive)
        ]
        sql = """SELECT uid, pages.url, started, visits.title, digest, logical_size, pages.error,
            (SELECT count(*) FROM components WHERE visit_id = visits.id)
            FROM visits JOIN pages ON pages.id = visits.page_id
            JOIN versions ON versions.id = version_id ORDER BY uid"""
        return sorted(stored, key=repr), archive.database.run(sql)
