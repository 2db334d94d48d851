"""Passing what is already stored through today's search for secrets. It changes nothing in the archive."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from revoir.archive.archive import Archive
from revoir.archive.db.scratch import Scratch
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers
from revoir.model.packed import IdSet
from revoir.model.redaction.detection.findings import SecretFinding, SecretKind
from revoir.model.redaction.known import KnownSecrets, KnownValues
from revoir.model.redaction.redactor import Redacted, Redactor
from revoir.model.redaction.scope import is_static_type
from revoir.model.stored import StoredBody, StoredExchange, StoredVisit
from revoir.model.values import Exchange, Request

T = TypeVar("T")

_RESULTS_REMEMBERED = 512


class Refiltered(NamedTuple):
    """`exchange` still names the stored body. `body` takes its place, if that held a secret."""

    exchange: StoredExchange
    body: Body | None = None


class Refilter:
    """Hand it things in the order they were recorded: a secret found in one is then known in the next.

    With `csrf`, the values that guard forms go too. Reading a body may raise DamageError.
    """

    def __init__(
        self,
        archive: Archive,
        *,
        csrf: bool = False,
        found: Callable[[SecretFinding], None] = lambda _: None,
        known: KnownSecrets | None = None,
    ) -> None:
        self._archive = archive
        self._redactor = Redactor(archive.secrets.stand_ins, csrf=csrf)
        self._known = known or KnownSecrets()
        self._found = found
        # A site's pages load the same components again and again. These last until a secret is found.
        self._url = lru_cache(_RESULTS_REMEMBERED)(self._redactor.url)
        self._headers = lru_cache(_RESULTS_REMEMBERED)(self._redact_headers)
        self.begin_again()

    def begin_again(self) -> None:
        """For another pass, which knows from the start the secrets that this one met."""
        self._clean_bodies = Scratch()
        self._pages_met = IdSet()
        self._page_urls: dict[int, str] = {}

    def url(self, url: str) -> str:
        return self._told(self._url(url, self._known.of_site(url)))

    def page_url(self, page_id: int, url: str) -> str:
        """The same throughout a pass, whatever is learnt meanwhile."""
        if page_id not in self._pages_met:
            self._pages_met.add(page_id)
            if (cleaned := self.url(url)) != url:
                self._page_urls[page_id] = cleaned
        return self._page_urls.get(page_id, url)

    def text(self, text: str, url: str) -> str:
        return self._told(self._redactor.text(text, self._known.of_site(url)))

    def visit(self, visit: StoredVisit) -> StoredVisit:
        return replace(visit, url=self.page_url(visit.page_id, visit.url), title=self.text(visit.title, visit.url))

    def shown(self, body: StoredBody, url: str) -> Body | None:
        """A rendering or dropped text without its secrets; None if it has none."""
        text = self._archive.bodies.read(body.id).decode(errors="replace")
        cleaned = self.text(text, url)
        return None if cleaned == text else Body(cleaned.encode())

    def exchange(self, stored: StoredExchange, joined: Body | None = None) -> Refiltered:
        """`joined` is the whole of which its own body is a piece."""
        known = self._known.of_site(stored.url)
        url = self._told(self._url(stored.url, known))
        asked = self._told(self._headers(stored.request_headers, known))
        answered = self._told(self._headers(stored.headers, known))
        error = stored.error and replace(stored.error, detail=self.text(stored.error.detail, stored.url))
        cleaned = stored
        if (url, asked, answered, error) != (stored.url, stored.request_headers, stored.headers, stored.error):
            cleaned = replace(stored, url=url, request_headers=asked, headers=answered, error=error)
        content_type = stored.content_type
        if is_static_type(content_type, stored.kind):
            return Refiltered(cleaned)
        if not (body := joined or (stored.body and self._archive.bodies.lazy(stored.body))):
            return Refiltered(cleaned)
        use = f"{body.sha256.hex()} {stored.kind} {content_type} {stored.method} {url}".encode()
        if self._clean_bodies.get(use):
            return Refiltered(cleaned)
        request, status = Request(stored.url, stored.method), 200 if joined else stored.status
        result = self._redactor.exchange(Exchange(request, stored.seen, stored.kind, status, answered, body), known)
        if not result.findings:
            self._clean_bodies.put(use, 1)
            return Refiltered(cleaned)
        return Refiltered(replace(cleaned, headers=result.value.headers, redacted=True), self._told(result).body)

    def _redact_headers(self, headers: Headers, known: KnownValues) -> Redacted[Headers]:
        cleaned = self._archive.secrets.headers(headers, known)
        changed = (before[0] for before, after in zip(headers, cleaned, strict=False) if before != after)
        return Redacted(cleaned, tuple(SecretFinding(SecretKind.IN_URL, name) for name in changed))

    def _told(self, result: Redacted[T]) -> T:
        if result.findings:
            self._url.cache_clear()
            self._headers.cache_clear()
        for finding in result.findings:
            self._found(finding)
        return result.value
