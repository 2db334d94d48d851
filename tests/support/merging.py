"""Moving exchange files between archives, and comparing archives without regard to their row ids."""

from revoir.api.transfer import Transfer
from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import unpack
from revoir.archive.check.verify import verify
from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from revoir.model.query.filters import parse_filter

_EXCHANGE = "urls.url, seen, published, method, request_digest, kind, status, error, sha256, headers"
_JOINS = "JOIN urls ON urls.id = exchanges.url_id LEFT JOIN bodies ON bodies.id = exchanges.body_id"
_TABLES = {
    "bodies": "SELECT sha256, size FROM bodies",
    "exchanges": f"SELECT {_EXCHANGE} FROM exchanges {_JOINS}",
    "components": f"""SELECT uid, role, source_id IS exchange_id, {_EXCHANGE} FROM components
        JOIN visits ON visits.id = visit_id JOIN exchanges ON exchanges.id = exchange_id {_JOINS}""",
    "pages": """SELECT url, title, visits, versions, first_visit, last_visit, dwell_ms, logical_size, status, error,
        sha256 FROM pages LEFT JOIN bodies ON bodies.id = thumbnail_id""",
    "visits": """SELECT uid, url, digest, started, visits.dwell_ms, visits.title, window_left, window_top, window_width,
        window_height, led_by, via, person, machine, revision FROM visits JOIN pages ON pages.id = visits.page_id
        LEFT JOIN versions ON versions.id = version_id JOIN provenances ON provenances.id = provenance_id""",
    "renderings": """SELECT uid, taken, bodies.sha256, thumbnails.sha256 FROM renderings
        JOIN visits ON visits.id = visit_id JOIN bodies ON bodies.id = body_id
        LEFT JOIN bodies AS thumbnails ON thumbnails.id = thumbnail_id""",
    "dropped_text": """SELECT uid, seen, sha256 FROM dropped_text JOIN visits ON visits.id = visit_id
        JOIN bodies ON bodies.id = body_id""",
    "notes": "SELECT url, text, changed FROM notes JOIN pages ON pages.id = page_id",
    "tags": "SELECT url, tag FROM tags JOIN pages ON pages.id = page_id",
    "pins": "SELECT url FROM pins JOIN pages ON pages.id = page_id",
}


def dump(user):
    """Also verifies the archive."""
    with Archive.open(user.archive_path) as archive:
        assert list(verify(archive)) == []
        tables = {name: archive.database.run(sql) for name, sql in _TABLES.items()}
    for name in ("exchanges", "components"):
        tables[name] = [(*row[:-1], unpack(row[-1])) for row in tables[name]]
    return {name: sorted(rows, key=repr) for name, rows in tables.items()}


def export_to(path, user, where=""):
    with Archive.open(user.archive_path) as archive:
        export((Selection(parse_filter(where)) if where else Selection()).choose(archive), path)
    return path


def try_import(user, *paths, **options):
    with Transfer(user) as transfer:
        return transfer.import_files(*paths, **options)


def merge(user, *paths, **options):
    """Returns the last file's tally."""
    outcomes = try_import(user, *paths, **options)
    assert [outcome.problem for outcome in outcomes] == [None] * len(paths)
    return outcomes[-1].tally
