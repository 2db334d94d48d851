"""Telling visits from crawls. A crawl has a row in `visits`, which dates its version, but it is never counted."""

IS_VISIT = "visits.via != 'crawl'"
# Over one page's rows. A page that was only crawled has the times of its crawls.
PAGE_FIGURES = f"""count(*) FILTER (WHERE {IS_VISIT}), count(DISTINCT version_id),
    coalesce(min(started) FILTER (WHERE {IS_VISIT}), min(started), first_visit),
    coalesce(max(started) FILTER (WHERE {IS_VISIT}), max(started), last_visit), coalesce(sum(visits.dwell_ms), 0)"""
