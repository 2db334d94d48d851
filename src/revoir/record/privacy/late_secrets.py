"""Redacting what was recorded before a value in it turned out to be a secret.

A page may hold a token under no telling name, which its script then sends as `Authorization`. By then the page is
stored. `Hindsight` keeps the latest content in memory, and replaces at once what holds a new secret.

`LateSecrets` searches all that this run has stored of the site. Secrets gather between sweeps, one pass looks for them
all, and a rest follows that grows with the work. So a site that makes a new token for every request costs a fixed share
of the time.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from revoir.archive.archive import Archive
from revoir.archive.write.redacting import (
    Replacer,
    last_ids,
    replacing_exchange,
    replacing_page_url,
    rows_between,
    scrub_replaced,
    shown_in,
)
from revoir.model import limits
from revoir.model.errors import DamageError, FileDamageError, NotStoredError
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import header
from revoir.model.packed import IdSet
from revoir.model.redaction.detection.findings import SecretKind
from revoir.model.redaction.known import KnownSecrets, KnownValues, Secret, Sieve, cookie_site
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.scope import Treatment, is_static_type, treatment_of
from revoir.model.stored import StoredExchange
from revoir.model.values import Exchange, Kind, Rendering
from revoir.record.privacy.filter import shows_stand_in
from revoir.record.privacy.refilter import Refilter

_Correction = Callable[[Replacer], None]

_CODE = (Kind.SCRIPT, Kind.STYLE)
_REST_FOR_WORK = 50
_LEAST_REST_SECONDS = 2
_SLICE_SECONDS = 0.05


@dataclass(slots=True)
class _Recent:
    known: KnownValues
    content: Exchange | Rendering
    searched: tuple[bytes, ...]
    visit_uid: bytes = b""


class Hindsight:
    """For the writer's thread. `schedule` must run its argument after all that was kept so far is stored."""

    def __init__(self, archive: Archive, schedule: Callable[[Callable[[], None]], None]) -> None:
        self._archive = archive
        self._schedule = schedule
        self._redactor = Redactor(archive.secrets.stand_ins)
        self._recent: deque[_Recent] = deque()
        self._bytes = 0

    def keep_exchange(self, cleaned: Exchange, known: KnownValues) -> None:
        body = cleaned.body
        is_left_alone = cleaned.kind in _CODE or is_static_type(header(cleaned.headers, "content-type"), cleaned.kind)
        if body and (body.size > CHUNK_BYTES or is_left_alone):
            cleaned = replace(cleaned, body=None)
        self._keep(_Recent(known, cleaned, _searched(cleaned)))

    def keep_rendering(self, cleaned: Rendering, visit_uid: bytes, known: KnownValues) -> None:
        self._keep(_Recent(known, replace(cleaned, thumbnail=None), _searched(cleaned), visit_uid))

    def _keep(self, recent: _Recent) -> None:
        if (size := sum(map(len, recent.searched))) > limits.HINDSIGHT_BYTES:
            return
        self._recent.append(recent)
        self._bytes += size
        while len(self._recent) > limits.HINDSIGHT_ITEMS or self._bytes > limits.HINDSIGHT_BYTES:
            self._bytes -= sum(map(len, self._recent.popleft().searched))

    def look_back(self, known: KnownValues) -> None:
        """Redacts in memory at once, so that the request that showed the secret is matched as a replay will send it."""
        if not (anchors := known.take_new_anchors()):
            return
        for recent in self._recent:
            if recent.known is known and any(anchor in data for data in recent.searched for anchor in anchors):
                self._redact(recent)

    def _redact(self, recent: _Recent) -> None:
        old, known = recent.content, recent.known
        correction: _Correction
        if isinstance(old, Rendering):
            markup = self._redactor.text(old.html, known).value
            recent.content = replace(old, html=markup)
            correction = partial(_replace_rendering, recent.visit_uid, old.html, markup)
        else:
            # A page's address has been handed out, and other pages' links lead to it.
            url = old.request.url if old.kind is Kind.DOCUMENT else self._redactor.url(old.request.url, known).value
            new = self._redactor.exchange(old, known).value
            headers = self._archive.secrets.headers(new.headers, known)
            recent.content = replace(new, headers=headers, request=replace(old.request, url=url))
            correction = partial(_replace_exchange, old, recent.content)
        if recent.content != old:
            self._bytes -= sum(map(len, recent.searched))
            recent.searched = _searched(recent.content)
            self._bytes += sum(map(len, recent.searched))
            self._schedule(partial(self._write, correction))

    def _write(self, correction: _Correction) -> None:
        with Replacer.while_recording(self._archive) as replacer:
            correction(replacer)


class LateSecrets:
    """For the thread that writes. Work on it only while all that was cleaned so far is stored."""

    def __init__(self, archive: Archive, before_run: dict[str, int] | None = None) -> None:
        """`before_run` is that of the same run, under a service that has died since."""
        self._archive = archive
        self.before_run: defaultdict[str, int] = defaultdict(int)
        with suppress(FileDamageError):  # Recording must start. The writer salvages, and then all rows are searched.
            self.before_run |= before_run or last_ids(archive)
        self._waiting: defaultdict[str, dict[str, SecretKind]] = defaultdict(dict)
        # A page's address has been handed out and links lead to it, so it changes only when the run ends.
        self._in_addresses: defaultdict[str, dict[str, SecretKind]] = defaultdict(dict)
        self._steps: Generator[None, None, None] | None = None
        self._worked = 0.0
        self._rest_until = time.monotonic() + _LEAST_REST_SECONDS

    def learnt(self, site: str, value: str, kind: SecretKind) -> None:
        if len(self._waiting[site]) < limits.LATE_SECRETS:
            self._waiting[site][value] = kind

    def work_a_little(self) -> None:
        started = time.monotonic()
        if not self._steps and (not self._waiting or started < self._rest_until):
            return
        # A step that fails ends its generator, so the next try starts the sweep again.
        steps, self._steps = self._steps or self._sweep(is_last=False), None
        try:
            if any(time.monotonic() > started + _SLICE_SECONDS for _ in steps):
                self._steps = steps
        finally:
            self._worked += time.monotonic() - started
            if not self._steps:
                self._rest_until = time.monotonic() + max(_LEAST_REST_SECONDS, self._worked * _REST_FOR_WORK)
                self._worked = 0

    def finish(self) -> None:
        """It also removes the traces of what `Hindsight` replaced."""
        if self._steps:
            self._steps.close()
            self._steps = None
        while self._in_addresses:
            site, secrets = self._in_addresses.popitem()
            self._waiting[site] |= secrets
        for _ in self._sweep(is_last=True):
            pass
        scrub_replaced(self._archive)

    def _sweep(self, is_last: bool) -> Generator[None, None, None]:
        taken, self._waiting = self._waiting, defaultdict(dict)
        try:
            sites = {
                site: _SiteSweep(self._archive, secrets, None if is_last else self._in_addresses[site])
                for site, secrets in taken.items()
            }
            for table, last in last_ids(self._archive).items() if sites else ():
                for row_id, url in rows_between(self._archive, table, self.before_run[table], last):
                    if site := sites.get(cookie_site(url)):
                        with suppress(DamageError, NotStoredError):
                            yield from site.clean(table, row_id, url)
                    yield
        except BaseException:
            for name, secrets in taken.items():
                self._waiting[name] |= secrets
            raise


class _SiteSweep:
    def __init__(self, archive: Archive, secrets: dict[str, SecretKind], later: dict[str, SecretKind] | None) -> None:
        """Secrets in pages' addresses are put off into `later`, if it is given."""
        self._archive = archive
        self._later = later
        self._sieve = Sieve(secrets)
        self._clean_bodies = IdSet()

    def clean(self, table: str, row_id: int, url: str) -> Iterator[None]:
        found: set[Secret] = set()
        redact: Callable[[Refilter], Iterator[None]]
        if table == "visits":
            visit = self._archive.visits.get(row_id)
            found |= self._sieve.held_in(f"{visit.title if visit else ''}\n{url}".encode(errors="replace"))
            redact = partial(self._redact_visit, row_id)
        elif table == "exchanges":
            if not (stored := self._archive.exchanges.get(row_id)):
                return
            values = (url, *(value for _, value in stored.request_headers + stored.headers))
            found |= self._sieve.held_in("\n".join(values).encode(errors="replace"))
            if stored.body and stored.body.id not in self._clean_bodies and self._is_searched(stored):
                yield from self._search(stored.body.id, found)
            redact = partial(self._redact_exchange, row_id)
        else:
            if (shown := shown_in(self._archive, table, row_id)) and shown[1].id not in self._clean_bodies:
                yield from self._search(shown[1].id, found)
            redact = partial(self._redact_shown, table, row_id, url)
        for refilter in self._filters(found, url):
            yield from redact(refilter)

    def _is_searched(self, stored: StoredExchange) -> bool:
        if not stored.body or is_static_type(stored.content_type, stored.kind):
            return False
        start = next(self._archive.bodies.stream(stored.body.id), b"")
        return treatment_of(stored.content_type, stored.kind, stored.url, start) is not Treatment.LEFT_ALONE

    def _search(self, body_id: int, found: set[Secret]) -> Iterator[None]:
        tail = b""
        for chunk in self._archive.bodies.stream(body_id):
            data = tail + chunk.replace(b"\0", b"")  # For UTF-16 and UTF-32.
            found |= self._sieve.held_in(data)
            tail = data[-limits.SECRET_BYTES :]
            yield
        if not found:
            self._clean_bodies.add(body_id)

    def _filters(self, found: Iterable[Secret], url: str) -> Iterator[Refilter]:
        """Each knows as many as a site has room for. The longest come first, since one may hold another."""
        secrets = sorted(found, key=lambda secret: -len(secret[0]))
        for first in range(0, len(secrets), limits.KNOWN_SECRETS_OF_A_KIND):
            known = KnownSecrets()
            for secret in secrets[first : first + limits.KNOWN_SECRETS_OF_A_KIND]:
                known.of_site(url).add(*secret)
            yield Refilter(self._archive, known=known)

    def _redact_visit(self, visit_id: int, refilter: Refilter) -> Iterator[None]:
        if not (visit := self._archive.visits.get(visit_id)):
            return
        if (title := refilter.text(visit.title, visit.url)) != visit.title:
            with Replacer.while_recording(self._archive) as replacer:
                replacer.replace_title(visit_id, title)
        if not self._puts_off(visit.url) and (url := refilter.page_url(visit.page_id, visit.url)) != visit.url:
            yield from replacing_page_url(self._archive, Replacer.while_recording, visit.page_id, url)

    def _puts_off(self, address: str) -> bool:
        if self._later is not None:
            self._later.update(self._sieve.held_in(address.encode(errors="replace")))
        return self._later is not None

    def _redact_exchange(self, exchange_id: int, refilter: Refilter) -> Iterator[None]:
        if not (stored := self._archive.exchanges.get(exchange_id)):
            return
        cleaned, body = refilter.exchange(stored)
        if stored.kind is Kind.DOCUMENT and self._puts_off(stored.url):
            cleaned = replace(cleaned, url=stored.url)
        if body or cleaned != stored:
            yield from replacing_exchange(self._archive, Replacer.while_recording, cleaned, body)

    def _redact_shown(self, table: str, row_id: int, url: str, refilter: Refilter) -> Iterator[None]:
        if (shown := shown_in(self._archive, table, row_id)) and (body := refilter.shown(shown[1], url)):
            keeps_thumbnail = not shows_stand_in(body.read().decode())
            with Replacer.while_recording(self._archive) as replacer:
                replacer.replace_shown(shown[0], table, row_id, body, keeps_thumbnail=keeps_thumbnail)
            yield


def _searched(content: Exchange | Rendering) -> tuple[bytes, ...]:
    if isinstance(content, Rendering):
        return (content.html.encode(),)
    return content.request.url.encode(), content.body.read() if content.body else b""


def _replace_exchange(old: Exchange, new: Exchange, replacer: Replacer) -> None:
    body = None if new.body is old.body else new.body
    for stored in replacer.stored_as(old):
        cleaned = replace(stored, url=new.request.url)
        replacer.replace_exchange(replace(cleaned, headers=new.headers, redacted=True) if body else cleaned, body)


def _replace_rendering(visit_uid: bytes, old: str, new: str, replacer: Replacer) -> None:
    for visit_id, row_id in replacer.renderings_of(visit_uid, old):
        body = Body(new.encode())
        replacer.replace_shown(visit_id, "renderings", row_id, body, keeps_thumbnail=not shows_stand_in(new))
