"""Importing files in this process, and reading back what arrived."""

from revoir.api.transfer import Transfer


def imported(user, archive, content, **options):
    """The outcome of importing one path, or bytes saved as a file."""
    path = content
    if isinstance(content, bytes):
        path = user.home.parent / "input"
        path.write_bytes(content)
    with Transfer(user) as transfer:
        [outcome] = transfer.import_files(path, **options)
    return outcome


def all_visits(archive):
    visits = (visit for page in list(archive.pages.list()) for visit in archive.visits.of_page(page.id))
    return sorted(visits, key=lambda visit: visit.started)


def stored_bodies(archive):
    sql = "SELECT url, body_id FROM exchanges JOIN urls ON urls.id = url_id WHERE body_id IS NOT NULL"
    return {(url, archive.bodies.read(body_id)) for url, body_id in archive.database.run(sql)}


def row_counts(archive):
    tables = ("pages", "visits", "versions", "exchanges", "components", "bodies", "renderings", "tags")
    return {table: archive.database.value(f"SELECT count(*) FROM {table}") for table in tables}
