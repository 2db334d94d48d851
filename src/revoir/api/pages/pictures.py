"""Fetching, when the user asks, the pictures that a visit never reached."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import msgspec

from revoir.api.pages.annotating import Annotating, PageNames
from revoir.model.addresses.urls import host_of
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import LATEST
from revoir.model.redaction.stand_ins import has_stand_in
from revoir.model.stored import StoredVisit
from revoir.model.text import counted
from revoir.replay.resolver import Resolver

_PAGES_OFFERED = 20


class PictureOffer(msgspec.Struct, frozen=True):
    """What `fetch_pictures` would ask for, if it were given these `pages`."""

    pages: list[int]
    urls: list[str]

    @property
    def sentence(self) -> str:
        hosts = [host for host, _ in Counter(map(host_of, self.urls)).most_common()]
        others = f" and {counted(len(hosts) - 3, 'other site')}" if hosts[3:] else ""
        verb = "was" if len(self.urls) == 1 else "were"
        return f"{counted(len(self.urls), 'picture')} from {', '.join(hosts[:3])}{others} {verb} never loaded."


class PicturesFetched(msgspec.Struct, frozen=True):
    """`problems` has a sentence for each picture that is still missing."""

    fetched: int
    problems: list[str]

    @property
    def sentence(self) -> str:
        rest = f" {len(self.problems):,} could not be had: {self.problems[0]}" if self.problems else ""
        return f"Fetched {counted(self.fetched, 'picture')}.{rest}"


class PictureFetching(Annotating):
    """A page loads its lazy pictures only as they come into view, so its latest copy may lack those further down."""

    def unreached_pictures(self, pages: PageNames = (), *, where: str | None = None) -> PictureOffer:
        """Lists those pictures of the first 20 pages, to offer them after a pin. It uses no network."""
        visits = self._copies(self._chosen(pages, where)[:_PAGES_OFFERED])
        lacking = {visit.page_id: urls for visit in visits if (urls := self._unreached(visit))}
        return PictureOffer(list(lacking), [url for urls in lacking.values() for url in urls])

    def fetch_pictures(self, pages: PageNames = (), *, where: str | None = None) -> PicturesFetched:
        """Fetches them with no cookies, and adds them to each page's latest copy, labelled as fetched later.

        From a coroutine, call this through `asyncio.to_thread`.
        """
        from revoir.api.pages.picture_fetcher import PictureFetcher  # Slow to import.
        from revoir.record.recorder import Recorder

        page_ids, outcomes = self._chosen(pages, where), list[str | None]()
        if self.user.settings().paused:
            raise BadInputError("recording is paused, so nothing was fetched. `revoir resume` starts it again.")
        with Recorder(self.user) as recorder:
            for visit in self._copies(page_ids):
                with closing(PictureFetcher(self.user, recorder, self._archive, visit)) as fetcher:
                    outcomes += map(fetcher.add, self._unreached(visit))
            recorder.flush()
            if recorder.problem or recorder.lost:
                raise RevoirError(recorder.problem or "the archive could not store all of the pictures.")
        return PicturesFetched(outcomes.count(None), list(filter(None, outcomes)))

    def _copies(self, page_ids: list[int]) -> Iterator[StoredVisit]:
        return filter(None, (self._archive.visits.as_of(page_id, LATEST, copies_only=True) for page_id in page_ids))

    def _unreached(self, visit: StoredVisit) -> list[str]:
        from revoir.replay.scope import ReplayScope  # Slow to import.
        from revoir.replay.unreached import unreached_pictures

        settings = self.user.settings()
        if settings.excludes(visit.url):
            return []
        urls = unreached_pictures(ReplayScope.of_visit(Resolver(self._archive), visit))
        return [url for url in urls if not has_stand_in(url) and not settings.excludes(url)]
