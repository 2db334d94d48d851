"""Counting a page's visits and versions. A crawl has a row in `visits`, which dates its version, but is no visit."""

IS_VISIT = "visits.via != 'crawl'"
# Over one page's rows. A page that was only crawled has the times of its crawls.
PAGE_FIGURES = f"""count(*) FILTER (WHERE {IS_VISIT}), count(DISTINCT version_id),
    coalesce(min(started) FILTER (WHERE {IS_VISIT}), min(started), first_visit),
    coalesce(max(started) FILTER (WHERE {IS_VISIT}), max(started), last_visit), coalesce(sum(visits.dwell_ms), 0)"""
RECOUNT = f"""UPDATE pages SET (visits, versions, first_visit, last_visit, dwell_ms) = (
    SELECT {PAGE_FIGURES} FROM visits WHERE page_id = ?1) WHERE id = ?1"""
PAGE_SIZES = """SELECT coalesce(sum(size * uses), 0), coalesce(sum(stored_size), 0)
    FROM page_bodies JOIN bodies ON bodies.id = body_id WHERE page_id = pages.id"""
# Of a row of `pages`, with the times that one source was drawn differently.
# A kept difference is [nature, place, list's place, ...], and counts as in `Difference.is_edit`.
ALL_VERSIONS = """(versions + iif(visits < 2, 0, (
    SELECT count(*) FROM visits AS new CROSS JOIN text_differences ON new_visit = new.id
        CROSS JOIN visits AS old ON old.id = old_visit
    WHERE new.page_id = pages.id AND old.version_id = new.version_id AND EXISTS (
        SELECT 1 FROM json_each(differences) WHERE value ->> 0 NOT IN ('clock', 'ad') AND NOT EXISTS (
            SELECT 1 FROM mutes CROSS JOIN pages AS owner ON owner.id = mutes.page_id
            WHERE place IN (value ->> 1, value ->> 2)
                AND (owner.id = pages.id OR is_site_wide AND owner.site = pages.site))))))"""
