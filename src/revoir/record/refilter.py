"""Passing what is already stored through today's search for secrets. It changes nothing in the archive."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from revoir.archive.archive import Archive
from revoir.archive.scratch import Scratch
from revoir.model.body import Body
from revoir.model.id_set import IdSet
from revoir.model.redaction.findings import Finding, SecretKind
from revoir.model.redaction.known import KnownSecrets
from revoir.model.redaction.redactor import Redacted, Redactor
from revoir.model.stored import StoredBody, StoredExchange, StoredVisit
from revoir.model.values import Exchange, Request

T = TypeVar("T")


class ArchivedBody(Body):
    """Read only when it is needed."""

    def __init__(self, size: int, sha256: bytes, stream: Callable[[], Iterator[bytes]]) -> None:
        super().__init__()
        self.size, self._sha256, self._stream = size, sha256, stream

    @classmethod
    def of(cls, archive: Archive, body: StoredBody) -> "ArchivedBody":
        return cls(body.size, body.sha256, partial(archive.bodies.stream, body.id))

    @property
    def sha256(self) -> bytes:
        return self._sha256

    def chunks(self) -> Iterator[bytes]:
        return self._stream() if self.size else iter([b""])


class Refiltered(NamedTuple):
    """`exchange` still names the stored body. `body` takes its place, if that held a secret."""

    exchange: StoredExchange
    body: Body | None = None


class Refilter:
    """Hand it things in the order they were recorded: a secret found in one is then known in the next.

    With `csrf`, the values that guard forms go too. Reading a body may raise DamageError.
    """

    def __init__(
        self, archive: Archive, *, csrf: bool = False, found: Callable[[Finding], None] = lambda _: None
    ) -> None:
        self._archive = archive
        self._redactor = Redactor(archive.secrets.stand_ins, csrf=csrf)
        self._known = KnownSecrets()
        self._found = found
        self.begin_again()

    def begin_again(self) -> None:
        """For another pass, which knows from the start the secrets that this one met."""
        self._clean_bodies = Scratch()
        self._pages_met = IdSet()
        self._page_urls: dict[int, str] = {}

    def url(self, url: str) -> str:
        return self._told(self._redactor.url(url, self._known.of_site(url)))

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
        url, known = self.url(stored.url), self._known.of_site(stored.url)
        asked, answered = (
            self._archive.secrets.headers(one, known) for one in (stored.request_headers, stored.headers)
        )
        for before, after in zip(stored.request_headers + stored.headers, asked + answered, strict=False):
            if before != after:
                self._found(Finding(SecretKind.IN_URL, before[0]))
        error = stored.error and replace(stored.error, detail=self.text(stored.error.detail, stored.url))
        cleaned = replace(stored, url=url, request_headers=asked, headers=answered, error=error)
        if not (body := joined or (stored.body and ArchivedBody.of(self._archive, stored.body))):
            return Refiltered(cleaned)
        use = f"{body.sha256.hex()} {stored.kind} {stored.content_type} {stored.method} {url}".encode()
        if self._clean_bodies.get(use):
            return Refiltered(cleaned)
        request, status = Request(stored.url, stored.method), 200 if joined else stored.status
        result = self._redactor.exchange(Exchange(request, stored.seen, stored.kind, status, answered, body), known)
        if not result.findings:
            self._clean_bodies.put(use, 1)
            return Refiltered(cleaned)
        return Refiltered(replace(cleaned, headers=result.value.headers, redacted=True), self._told(result).body)

    def _told(self, result: Redacted[T]) -> T:
        for finding in result.findings:
            self._found(finding)
        return result.value
