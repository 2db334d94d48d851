"""Recording what crawls and rule checks fetch. They add versions, never visits, and nothing for an unchanged page."""

from revoir.archive.archive import Archive
from revoir.consistency.pages.fetching import Fetched
from revoir.home.settings import Settings
from revoir.model.markup.sources import outline
from revoir.model.moments import LATEST
from revoir.model.values import Role, Via, Visit
from revoir.record.privacy.filter import PrivacyFilter, is_own_response
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver


def keep(fetched: Fetched, recorder: Recorder, archive: Archive) -> None:
    answer, first = fetched.answer, (*fetched.redirects, fetched.answer)[0]
    if is_own_response(answer.headers) or not _is_news(fetched, first.request.url, archive):
        return
    title = outline(fetched.url, [fetched.data], fetched.content_type).title
    crawled = Visit(fetched.url, first.seen, Via.CRAWL, title)
    for exchange in (*fetched.redirects, answer):
        recorder.learn(exchange)
    recorder.visit(crawled)
    for redirect in fetched.redirects:
        recorder.exchange(redirect, crawled)
    recorder.exchange(answer, crawled, Role.SOURCE)
    recorder.flush()


def _is_news(fetched: Fetched, asked: str, archive: Archive) -> bool:
    resolver = Resolver(archive)
    latest = resolver.page(asked, LATEST)
    if latest and (failure := resolver.later_failure(latest)) and failure.visit_id:
        latest = archive.visits.get(failure.visit_id)  # Or a site that stays down would be recorded at each check.
    source = resolver.source(latest) if latest else None
    if source is None:
        return fetched.problem is None  # A broken link makes no page.
    if source.status != fetched.answer.status:
        return True
    if fetched.problem or (source.error and not source.body):  # An error page often holds the time.
        return not fetched.problem
    as_stored = PrivacyFilter(archive.secrets).exchange(fetched.answer, Settings()).body
    bodies = [body and body.sha256 for body in (fetched.answer.body, as_stored)]
    return (source.body and source.body.sha256) not in bodies
