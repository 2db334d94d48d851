"""Finding the secrets that an archive holds, and replacing them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from revoir.archive.archive import Archive
from revoir.archive.db.database import run_to_end
from revoir.archive.read import selections
from revoir.archive.write.redacting import Replacer, replacing_exchange, replacing_page_url, shown_by, visits_in_order
from revoir.model.addresses.urls import site_of
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.redaction.detection.findings import SecretFinding
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.record.privacy.filter import shows_stand_in
from revoir.record.privacy.refilter import Refilter

Change = Iterator[None]
"""Its steps, of which none is taken in a preview."""


@dataclass(slots=True)
class Survey:
    """`found` gives the secrets for the redacted address of each page, or of an exchange that belongs to none."""

    found: defaultdict[str, set[SecretFinding]] = field(default_factory=lambda: defaultdict(set))
    places: int = 0
    unreadable: int = 0
    sites: set[str] = field(default_factory=set)


class Redaction:
    def __init__(self, archive: Archive, sites: set[str] | None = None) -> None:
        self._archive = archive
        self._findings: set[SecretFinding] = set()
        self._filter = Refilter(archive, found=self._findings.add)
        self._survey = Survey()
        self._sites = sites

    def preview(self) -> Survey:
        """A secret may stand unnamed in one answer before another names it, so sites that hold any are read twice."""
        first = self._run(lambda change: None)
        self._sites = set(map(site_of, first.found))
        if not self._sites:
            return first
        second = self._run(lambda change: None)
        second.unreadable, second.sites = first.unreadable, self._sites
        return second

    def apply(self) -> Survey:
        """It may be interrupted and run again. The first reading only learns the secrets."""
        self._run(lambda change: None)
        return self._run(run_to_end)

    def _in_one_step(self, write: Callable[[Replacer], None]) -> Change:
        with Replacer.transaction(self._archive) as replacer:
            write(replacer)
        yield

    def _run(self, make: Callable[[Change], None]) -> Survey:
        self._survey = Survey()
        self._filter.begin_again()
        for visit_id in visits_in_order(self._archive):
            if (visit := self._archive.visits.get(visit_id)) and self._is_wanted(visit.url):
                self._make_all(self._in_visit(visit), make, self._filter.page_url(visit.page_id, visit.url))
        for exchange in selections.loose_exchanges(self._archive):
            if self._is_wanted(exchange.url):
                self._make_all(self._in_exchange(exchange), make, self._filter.url(exchange.url))
        return self._survey

    def _is_wanted(self, url: str) -> bool:
        return self._sites is None or site_of(url) in self._sites

    def _make_all(self, changes: Iterator[Change], make: Callable[[Change], None], url: str) -> None:
        for change in changes:
            make(change)
            self._survey.places += 1
            self._survey.found[url] |= self._findings
        self._findings.clear()

    def _in_visit(self, visit: StoredVisit) -> Iterator[Change]:
        for component in self._archive.visits.components(visit.id):
            yield from self._in_exchange(component.exchange)
        for table, row_id, stored in shown_by(self._archive, visit.id):
            with self._passing_over_damage():
                if body := self._filter.shown(stored, visit.url):
                    keeps = not shows_stand_in(body.read().decode())
                    write = partial(
                        Replacer.replace_shown,
                        visit_id=visit.id,
                        table=table,
                        row_id=row_id,
                        body=body,
                        keeps_thumbnail=keeps,
                    )
                    yield self._in_one_step(write)
        cleaned = self._filter.visit(visit)
        if cleaned.title != visit.title:
            yield self._in_one_step(lambda replacer: replacer.replace_title(visit.id, cleaned.title))
        if cleaned.url != visit.url:
            yield replacing_page_url(self._archive, Replacer.transaction, visit.page_id, cleaned.url)

    def _in_exchange(self, stored: StoredExchange) -> Iterator[Change]:
        with self._passing_over_damage():
            cleaned = self._filter.exchange(stored)
            if cleaned.body or cleaned.exchange != stored:
                yield replacing_exchange(self._archive, Replacer.transaction, cleaned.exchange, cleaned.body)

    @contextmanager
    def _passing_over_damage(self) -> Iterator[None]:
        try:
            yield
        except DamageError:
            self._survey.unreadable += 1
        except NotStoredError:
            pass  # It was deleted meanwhile.
