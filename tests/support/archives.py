"""Filling an archive through the real recorder, without a browser, and looking inside it."""

import mimetypes
import subprocess

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import unpack
from revoir.archive.db.migrations.sentences import code_of
from revoir.archive.removal.delete import delete_visits
from revoir.model.gaps import Gap
from revoir.model.http.body import Body
from revoir.model.moments.parsing import parse_period
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.record.recorder import Recorder

_KINDS = {"text/css": Kind.STYLE, "text/javascript": Kind.SCRIPT, "text/html": Kind.FRAME, "image": Kind.IMAGE}


def at(digits):
    """The start of the UTC period with these digits."""
    return parse_period(digits)[0] if isinstance(digits, str) else digits


def exchange(url, body=b"", seen="2026", *, content_type=None, headers=(), request=None, kind=None, **fields):
    content_type = content_type or mimetypes.guess_type(url.partition("?")[0])[0] or "text/html"
    kind = kind or _KINDS.get(content_type.partition(";")[0]) or _KINDS.get(content_type.partition("/")[0], Kind.API)
    data = None if body is None else Body(body.encode() if isinstance(body, str) else body)
    if isinstance(fields.get("error"), str):
        fields["error"] = Gap.from_code(code_of(fields["error"]))
    headers = (("Content-Type", content_type), *dict(headers).items())
    return Exchange(request or Request(url), at(seen), kind, fields.pop("status", 200), headers, data, **fields)


def record_page(user, url, source="<p>Hello", seen="2026", *, components=(), rendering=None, thumbnail=None, **fields):
    """Records one visit and returns it. `source` is a body or an Exchange; `components` maps URLs to the same."""
    visit = Visit(url, at(seen), fields.pop("via", Via.BROWSER), **fields)
    with Recorder(user) as recorder:
        recorder.visit(visit)
        if isinstance(source, str | bytes):
            source = exchange(url, source, seen, content_type="text/html", kind=Kind.DOCUMENT)
        if source is not None:
            recorder.exchange(source, visit, Role.SOURCE)
        for offset, (address, body) in enumerate(dict(components).items(), 1):
            component = body if isinstance(body, Exchange) else exchange(address, body, visit.started + offset)
            recorder.exchange(component, visit, Role.COMPONENT)
        if rendering is not None:
            recorder.rendering(Rendering(rendering, visit.started + 1000, thumbnail), visit)
    return visit


def record_exchanges(user, *exchanges, visit=None, role=Role.EXTRA):
    with Recorder(user) as recorder:
        for one in exchanges:
            recorder.exchange(one, visit, role)


def everything_stored(user):
    """All bytes in the archive's files, then every body and header decompressed, to search for a marker."""
    with Archive.open(user.archive_path) as archive:
        bodies = archive.database.run("SELECT id FROM bodies WHERE sha256 IS NOT NULL")
        parts = [archive.bodies.read(body_id) for (body_id,) in bodies]
        parts += [repr(unpack(packed)).encode() for (packed,) in archive.database.run("SELECT headers FROM exchanges")]
    return b"\n".join([*parts, bytes_under(user.archive_path.parent)])


def bytes_under(folder):
    """Read by another process. Closing the archive's file here would drop the locks of a service on a thread."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return subprocess.run(["cat", "/dev/null", *files], stdout=subprocess.PIPE, check=False).stdout


def delete_pages(archive, page_ids):
    delete_visits(archive, [visit.id for page_id in page_ids for visit in archive.visits.of_page(page_id)])
