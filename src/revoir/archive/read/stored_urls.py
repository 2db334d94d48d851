"""Finding what was stored with stand-ins for its secrets."""

from revoir.archive.archive import Archive
from revoir.model.addresses.urls import lookup_key, page_url, without_fragment


def stored_urls(archive: Archive, url: str) -> list[str]:
    """The addresses under which the archive holds this URL, today's form first; else the one that it would use."""
    forms = archive.secrets.stored_forms(url)
    if len(forms) > 1 and (held := [form for form in forms if _holds(archive, form)]):
        return held
    guesses = list(archive.secrets.guessed_forms(url))
    if guesses and not _holds(archive, forms[0]):
        return [guess for guess in guesses if _holds(archive, guess)] or forms[:1]
    return forms[:1]


def redacted_urls(archive: Archive, visit_id: int) -> list[str]:
    """Those of the visit's exchanges whose bodies hold stand-ins."""
    sql = """SELECT url FROM components CROSS JOIN exchanges ON exchanges.id = exchange_id
        JOIN urls ON urls.id = components.url_id WHERE visit_id = ? AND redacted GROUP BY url ORDER BY min(seen)"""
    return [url for (url,) in archive.database.run(sql, (visit_id,))]


def _holds(archive: Archive, url: str) -> bool:
    sql = "SELECT 1 FROM urls WHERE key = ? UNION ALL SELECT 1 FROM pages WHERE key = ? LIMIT 1"
    return bool(archive.database.value(sql, (lookup_key(without_fragment(url)), lookup_key(page_url(url)))))
