"""Following a live site's links within its prefix, breadth first, as far as robots.txt and the limits allow."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from protego import Protego

from revoir.consistency.pages.fetching import AGENT, Fetched, Fetcher, FetchError, NoPageError
from revoir.model import limits
from revoir.model.addresses.urls import absolute, without_fragment
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.outcomes import is_sign_in_address
from revoir.model.text import counted, human_duration, human_size

_NO_PAGE = re.compile(
    r"\.(?:avif|bib|bz2|css|docx?|exe|gif|gz|ico|jpe?g|js|mov|mp[34]|pdf|png|pptx?|ps|svg|tar|tgz|txt|webm|webp"
    r"|woff2?|xlsx?|xz|zip)$",
    re.IGNORECASE,
)
_LINKS = "a[href], area[href], frame[src], iframe[src], link[rel~=alternate][href]"
_TOO_MANY_REQUESTS = 429
_REQUESTS_PER_PAGE = 3  # Broken links and downloads cost the site requests too.


@dataclass(frozen=True, slots=True)
class CrawlLimits:
    """`delay` is the pause between requests, in seconds. A site's robots.txt may ask for a longer one."""

    pages: int = limits.CRAWL_PAGES
    delay: float = limits.CRAWL_DELAY_SECONDS
    seconds: float = limits.CRAWL_SECONDS
    size: int = limits.CRAWL_BYTES


def prefix_of(url: str) -> str:
    """`/lab/` for `/lab/`, `/lab` and `/lab/index.html`."""
    folder, _, name = without_fragment(url).partition("?")[0].rpartition("/")
    return f"{folder}/" if not name or "." in name else f"{folder}/{name}/"


def links_of(fetched: Fetched) -> Iterator[str]:
    tree = parse_html(fetched.data, fetched.content_type)
    for meta in tree.css("meta[name=robots i]"):
        if re.search(r"\b(?:nofollow|none)\b", meta.attributes.get("content") or "", re.IGNORECASE):
            return
    stated = tree.css_first("base[href]")
    base = (stated and absolute(fetched.url, stated.attributes["href"] or "")) or fetched.url
    for link in tree.css(_LINKS):
        if url := absolute(base, link.attributes.get("href") or link.attributes.get("src") or ""):
            yield without_fragment(url)


class Crawl:
    """Iterate once. Then `failed` says why each linked page was not had, and `cut_short` why the crawl ended early."""

    def __init__(self, fetcher: Fetcher, start: str, bounds: CrawlLimits, known: Callable[[str], Fetched | None]):
        self.failed: dict[str, str] = {}
        self.disallowed: set[str] = set()
        self.sent_to_sign_in: set[str] = set()  # Linked pages that redirect to a sign-in address.
        self.cut_short: str | None = None
        self.waiting: deque[str] = deque()
        self._fetcher, self._start, self._bounds, self._known = fetcher, start, bounds, known
        self._robots: dict[str, Protego] = {}
        self._prefix = ""
        self._met = {start}
        self._had: set[str] = set()
        self._requests = self._size = 0
        self._deadline = time.monotonic() + bounds.seconds

    def __iter__(self) -> Iterator[Fetched]:
        usual, self._fetcher.delay = self._fetcher.delay, self._bounds.delay
        try:
            yield self._take(self._first())
            while self.waiting and not self._has_ended():
                if (fetched := self._next(self.waiting.popleft())) and fetched.url not in self._had:
                    yield self._take(fetched)
        finally:
            self._fetcher.delay = usual

    def _first(self) -> Fetched:
        """Where the start redirects to (https, www, a final slash) decides the prefix."""
        if not self._robots_allow(self._start):
            raise FetchError(f"robots.txt does not allow crawling {self._start}. Use a local copy of the site.")
        fetched = self._known(self._start) or self._fetcher.get(self._start, self._robots_allow, only_pages=True)
        if fetched.problem:
            raise NoPageError(f"cannot load {self._start}: {fetched.problem}.")
        asked = prefix_of(self._start)
        self._prefix = asked if fetched.url.startswith(asked) else prefix_of(fetched.url)
        return fetched

    def _next(self, url: str) -> Fetched | None:
        if url in self._had:
            return None
        self._requests += 1

        def may_follow(target: str) -> bool:
            if is_sign_in_address(target):
                self.sent_to_sign_in.add(url)
            return self._may_ask(target)

        try:
            fetched = self._known(url) or self._fetcher.get(url, may_follow, only_pages=True)
        except NoPageError:
            return None
        except FetchError as error:
            self.failed[url] = str(error)
            return None
        if fetched.answer.status == _TOO_MANY_REQUESTS:
            self.cut_short = "the site asked for fewer requests (HTTP 429)"
        if fetched.problem:
            self.failed[url] = f"cannot load {url}: {fetched.problem}."
            return None
        return fetched

    def _take(self, fetched: Fetched) -> Fetched:
        self._had.add(fetched.url)
        self._met.add(fetched.url)
        self._size += fetched.answer.body.size if fetched.answer.body else 0
        try:
            for url in links_of(fetched):
                if url not in self._met and not _NO_PAGE.search(url.partition("?")[0]) and self._may_ask(url):
                    self._met.add(url)
                    self.waiting.append(url)
        except LimitError as error:
            self.failed[fetched.url] = f"the links of {fetched.url} were not followed: {error}."
        return fetched

    def _has_ended(self) -> bool:
        bounds = self._bounds
        if len(self._had) >= bounds.pages or self._requests >= _REQUESTS_PER_PAGE * bounds.pages:
            self.cut_short = f"it reached the limit of {counted(bounds.pages, 'page')}"
        elif self._size >= bounds.size:
            self.cut_short = f"it reached the limit of {human_size(bounds.size)}"
        elif time.monotonic() + self._fetcher.delay >= self._deadline:
            self.cut_short = f"it reached the limit of {human_duration(bounds.seconds)}"
        return self.cut_short is not None

    def _may_ask(self, url: str) -> bool:
        return url.startswith(self._prefix) and len(url) <= limits.URL_CHARACTERS and self._robots_allow(url)

    def _robots_allow(self, url: str) -> bool:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"
        if origin not in self._robots:
            self._robots[origin] = self._read_robots(f"{origin}/robots.txt")
        if not self._robots[origin].can_fetch(url, AGENT):
            self.disallowed.add(url)
        return url not in self.disallowed

    def _read_robots(self, url: str) -> Protego:
        """As RFC 9309 has it: a file that is absent allows everything, and one that fails allows nothing."""
        fetched = self._fetcher.get(url)
        status = fetched.answer.status or 0
        if status >= 500 or status == _TOO_MANY_REQUESTS:
            raise FetchError(f"{url} gave HTTP {status}, so it is not known what may be crawled. Try again later.")
        text = "" if fetched.problem else fetched.data[: limits.ROBOTS_BYTES].decode("utf-8-sig", "replace")
        robots = Protego.parse(text)
        delay = robots.crawl_delay(AGENT) or 0
        if delay > self._bounds.seconds:
            raise FetchError(f"{url} asks for {delay:g} seconds between requests, more than a whole crawl may take.")
        self._fetcher.delay = max(self._fetcher.delay, delay)
        return robots
