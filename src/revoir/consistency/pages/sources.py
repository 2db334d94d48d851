"""Where pages come from: a local file or folder, a live site, or the archive at a moment."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from revoir.archive.archive import Archive
from revoir.consistency.pages import local_files
from revoir.consistency.pages.crawl import Crawl, CrawlLimits, prefix_of
from revoir.consistency.pages.document import LoadedPage, is_url, is_xml
from revoir.consistency.pages.fetching import Fetched, Fetcher, FetchError, NoPageError, is_page_type
from revoir.consistency.pages.stored_pages import read_stored, stored_under
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.home.watching import missing_login
from revoir.model.addresses.urls import lookup_key, typed_url, without_fragment
from revoir.model.errors import BadInputError, LimitError, NotStoredError, RevoirError
from revoir.model.markup.html import decode_html
from revoir.model.markup.sources import outline
from revoir.model.markup.walls import has_its_end, look_of
from revoir.model.moments import LATEST, Moment
from revoir.model.outcomes import Outcome, is_sign_in_address
from revoir.model.text import counted
from revoir.model.values import Role, Via, Visit
from revoir.record.privacy.filter import PrivacyFilter, is_own_response
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from revoir.system.environment import handed_over

_WALLS = (Outcome.SIGN_IN, Outcome.CHALLENGE, Outcome.ERROR_PAGE)

# Told how many pages are done, and how many are known so far. It may raise to stop the work.
Progress = Callable[[int, int], None]


class PageLoader:
    """URLs are live without a `moment`, and from the archive with one. Relative paths start at `base`.

    A live page is fetched once in the life of this object; a file is read afresh each time. `warnings` gathers what
    was left out of a site, and why. `environment` names the proxies and authorities, if not this program's own do.
    """

    def __init__(
        self,
        user: User,
        moment: Moment | None = None,
        base: Path = Path(),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.is_stopped: Callable[[], bool] = lambda: False
        self._environment = handed_over() if environment is None else environment
        self.moment = moment
        self.base = Path(os.path.abspath(base))
        self.warnings: list[str] = []
        self._user = user
        self._open = ExitStack()
        self._fetched: dict[str, Fetched] = {}
        self._starts: dict[str, Fetched] = {}  # The first page of each crawl for a pattern.
        self._expanded: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def load(self, page: str, *, even_a_wall: bool = False) -> LoadedPage:
        """A live site's sign-in form, check for robots or error page is an error, whatever its status."""
        if not is_url(page):
            return local_files.read_file(page, self.path_of(page))
        if self.moment:
            return read_stored(self._archive, typed_url(page), self.moment)
        url = without_fragment(typed_url(page))
        fetched = self._fetched.get(url) or self._keep(url, self._fetcher.get(url))
        if fetched.problem:
            raise FetchError(f"cannot load {url}: {fetched.problem}.")
        if not even_a_wall:
            _refuse_a_wall(url, fetched)
        return _document(page, _whole(fetched))

    def expire(self, url: str) -> None:
        """The next load of this page fetches it again, also under any address that led to it."""
        self._fetched = {asked: fetched for asked, fetched in self._fetched.items() if fetched.url != url}

    def path_of(self, page: str) -> Path:
        spelled = url2pathname(urlsplit(page).path) if page.lower().startswith("file://") else page
        if not spelled or "\0" in spelled or re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", spelled):
            raise BadInputError(f"{page!r} is neither a file nor an http or https address.")
        return Path(os.path.abspath(self.base / os.path.expanduser(spelled)))

    def expand(self, pattern: str) -> list[str]:
        """The pages that `people/*.html` names, perhaps none. A name that is no pattern stands for itself."""
        if not is_url(pattern):
            is_pattern = glob.escape(pattern) != pattern and not os.path.exists(self.path_of(pattern))
            return local_files.matching(pattern, self.base) if is_pattern else [pattern]
        url = typed_url(pattern)
        if "*" in urlsplit(url).netloc:
            raise BadInputError(f"{pattern}: * may stand in a URL's path or query, not in its host.")
        if "*" not in url:
            return [pattern]
        if url not in self._expanded:
            self._expanded[url] = self._matching_urls(url)
        return self._expanded[url]

    def site(
        self, site: str, progress: Progress | None = None, limits: CrawlLimits | None = None
    ) -> Iterator[LoadedPage]:
        """Every HTML and XML page under a folder or a URL's prefix. A file stands for its folder."""
        limits, progress = limits or CrawlLimits(), progress or (lambda done, known: None)
        if not is_url(site):
            return self._each(self._files_of(site), progress, limits)
        if self.moment is None:
            return self._live_site(without_fragment(typed_url(site)), progress, limits)
        prefix = prefix_of(typed_url(site))
        if not (urls := stored_under(self._archive, prefix, self.moment)):
            raise NotStoredError(f"the archive has no page under {prefix} at that moment.")
        return self._each(urls, progress, limits)

    def _files_of(self, site: str) -> list[str]:
        path = self.path_of(site)
        if not os.path.exists(path):
            raise BadInputError(f"there is no folder {site}. A live site starts with http:// or https://.")
        spelled = path if site.lower().startswith("file://") else Path(site)
        folder, spelled = (path, spelled) if path.is_dir() else (path.parent, spelled.parent)
        if not (found := local_files.pages_under(folder)):
            raise BadInputError(f"{site} holds no HTML or XML files.")
        return [(spelled / one).as_posix() for one in found]

    def _each(self, names: list[str], progress: Progress, limits: CrawlLimits) -> Iterator[LoadedPage]:
        size = 0
        for done, name in enumerate(names):
            if done >= limits.pages or size >= limits.size:
                self.warnings.append(f"Only the first {done:,} of {counted(len(names), 'page')} were read.")
                return
            try:
                document = self.load(name)
            except (BadInputError, NotStoredError) as error:
                self.warnings.append(str(error))
            else:
                if is_page_type(document.content_type):
                    size += len(document.data)
                    yield document
            progress(done + 1, min(len(names), limits.pages))

    def _live_site(self, start: str, progress: Progress, limits: CrawlLimits) -> Iterator[LoadedPage]:
        crawl = Crawl(self._fetcher, start, limits, self._fetched.get)
        for done, fetched in enumerate(crawl, 1):
            self._keep(fetched.url, fetched)
            progress(done, min(done + len(crawl.waiting), limits.pages))
            yield _document(fetched.url, fetched)
        self.warnings += crawl.failed.values()
        if crawl.disallowed:
            self.warnings.append(f"robots.txt kept the crawl from {counted(len(crawl.disallowed), 'page')}.")
        if crawl.cut_short:
            self.warnings.append(f"The crawl stopped early: {crawl.cut_short}.")

    def _matching_urls(self, pattern: str) -> list[str]:
        folder = pattern.partition("*")[0].partition("?")[0].rpartition("/")[0] + "/"
        if self.moment:
            return sorted(url for url in stored_under(self._archive, folder, self.moment) if _fits(url, pattern))
        # A folder often has no index page. Then its pages are linked from further up.
        tried = []
        while not (found := [url for url in self._linked_under(folder) if _fits(url, pattern)]):
            tried.append(folder)
            if urlsplit(folder).path == "/":
                for start in tried:  # A wall may be why no link was found.
                    if fetched := self._starts.get(start):
                        _refuse_a_wall(start, fetched)
                break
            folder = folder[:-1].rpartition("/")[0] + "/"
        return sorted(found)

    def _linked_under(self, folder: str) -> set[str]:
        """With those that failed or may not be crawled, since a rule must not pass by overlooking a page."""
        crawl = Crawl(self._fetcher, folder, CrawlLimits(), self._fetched.get)
        urls = set()
        try:
            for fetched in crawl:
                self._starts.setdefault(folder, fetched)
                urls.add(_whole(self._keep(fetched.url, fetched)).url)
        except NoPageError:
            return set()
        if crawl.cut_short:
            raise LimitError(f"not every page under {folder} could be listed: {crawl.cut_short}.")
        return urls | crawl.failed.keys() | crawl.disallowed | crawl.sent_to_sign_in

    def _keep(self, url: str, fetched: Fetched) -> Fetched:
        """Records a version, never a visit, and nothing for an unchanged page."""
        if self.is_stopped():
            raise RevoirError("the check was stopped.")
        if url not in self._fetched:
            if not is_own_response(fetched.answer.headers) and _is_news(fetched, self._archive):
                _record(fetched, self._recorder)
            self._fetched[url] = self._fetched[fetched.url] = fetched
        return fetched

    @cached_property
    def _archive(self) -> Archive:
        return self._open.enter_context(Archive.read(self._user.archive_path))

    @cached_property
    def _recorder(self) -> Recorder:
        return self._open.enter_context(Recorder(self._user, self.warnings.append))

    @cached_property
    def _fetcher(self) -> Fetcher:
        if problem := missing_login(self._environment):
            raise FetchError(problem)
        return self._open.enter_context(closing(Fetcher(CrawlLimits().delay, self._environment)))


def _refuse_a_wall(asked: str, fetched: Fetched) -> None:
    if is_sign_in_address(asked) or is_xml(fetched.data, fetched.content_type):
        return
    look = look_of(fetched.url, decode_html(fetched.data, fetched.content_type), scripts_may_draw=True)
    if look in _WALLS:
        raise FetchError(f"cannot load {asked}: the site shows {look.sentence} in its place.")


def _whole(fetched: Fetched) -> Fetched:
    """A rule would miss, or pass over, what was cut off."""
    if (gap := fetched.answer.error) and not has_its_end(fetched.data):
        raise FetchError(f"cannot load {fetched.url}: {gap}.")
    return fetched


def _document(name: str, fetched: Fetched) -> LoadedPage:
    content_type, seen = fetched.content_type, fetched.answer.seen
    return LoadedPage(name=name, url=fetched.url, data=fetched.data, content_type=content_type, path=None, seen=seen)


def _fits(url: str, pattern: str) -> bool:
    """`*` stays within one step of the path, and `**` does not. The scheme and `www.` make no difference."""
    wildcards = {"**/": "(?:[^?]*/)?", "**": ".*", "*": "[^/?]*"}
    pieces = re.split(r"(\*\*/|\*\*|\*)", lookup_key(pattern))
    return bool(re.fullmatch("".join(wildcards.get(piece) or re.escape(piece) for piece in pieces), lookup_key(url)))


def _record(fetched: Fetched, recorder: Recorder) -> None:
    answer, first = fetched.answer, (*fetched.redirects, fetched.answer)[0]
    title = outline(fetched.url, [fetched.data], fetched.content_type).title
    crawled = Visit(fetched.url, first.seen, Via.CRAWL, title)
    for exchange in (*fetched.redirects, answer):
        recorder.learn(exchange)
    recorder.visit(crawled)
    for redirect in fetched.redirects:
        recorder.exchange(redirect, crawled)
    recorder.exchange(answer, crawled, Role.SOURCE)
    recorder.flush()


def _is_news(fetched: Fetched, archive: Archive) -> bool:
    resolver = Resolver(archive)
    latest = resolver.page((*fetched.redirects, fetched.answer)[0].request.url, LATEST)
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
