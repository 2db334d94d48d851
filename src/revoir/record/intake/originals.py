"""Uniting a redacted copy with its original, when an export comes back to the archive that it came from.

Each method gives what was imported, with the archive's own text wherever the two differ only in stand-ins.
"""

from contextlib import suppress
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.read import copies
from revoir.model import limits
from revoir.model.addresses.urls import as_uri
from revoir.model.errors import DamageError
from revoir.model.gaps import is_damage
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, without
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.stand_ins import REDACTED, are_alike
from revoir.model.stored import StoredBody, StoredExchange
from revoir.model.values import DroppedText, Exchange, Rendering, Visit


class Originals:
    def __init__(self, archive: Archive, last_exchange_id: int) -> None:
        self._archive = archive
        self._redactor = Redactor(archive.secrets.stand_ins, csrf=True)
        self._last_id = last_exchange_id  # Later ones came with this import.

    def visit(self, visit: Visit) -> Visit:
        if not (ours := copies.url_and_title(self._archive, visit.uid)):
            return visit
        return replace(visit, url=_ours_if_alike(visit.url, ours[0]), title=_ours_if_alike(visit.title, ours[1]))

    def rendering(self, rendering: Rendering, visit: Visit) -> Rendering:
        return replace(rendering, html=self._shown(rendering.html, visit, rendering.taken))

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> DroppedText:
        return replace(dropped, text=self._shown(dropped.text, visit, dropped.seen))

    def has_state(self, uid: bytes, taken: int) -> bool:
        """Whether a record is a copy of a state of our own, whatever its address has become."""
        bodies = copies.shown_at(self._archive, uid, taken)
        return any(self._archive.bodies.is_intact(body.id, body.sha256) for body in bodies)

    def held(self, exchange: Exchange, sha256: bytes | None) -> StoredExchange | None:
        """Our own whole copy of an exchange that Revoir exported. `sha256` names the body of a revisit."""
        exchange = self.exchange(exchange)
        request, sha256 = exchange.request, exchange.body.sha256 if exchange.body else sha256
        for ours in copies.exchanges_seen_at(self._archive, exchange.seen, request.method):
            if ours.id > self._last_id or ours.status != exchange.status or as_uri(ours.url) != as_uri(request.url):
                continue
            if ours.body and ours.body.sha256 == sha256 and not is_damage(ours.error):
                return ours if self._archive.bodies.is_intact(ours.body.id, sha256) else None
            if not (ours.body or ours.error or (exchange.body and exchange.body.size)):
                return ours
        return None

    def _shown(self, text: str, visit: Visit, time: int) -> str:
        for body in copies.shown_at(self._archive, visit.uid, time) if REDACTED in text else ():
            with suppress(DamageError):
                if are_alike(text, ours := self._archive.bodies.read(body.id).decode(errors="replace")):
                    return ours
        return text

    def exchange(self, exchange: Exchange) -> Exchange:
        request = exchange.request
        is_redacted = exchange.redacted or REDACTED in repr((request.url, request.headers, exchange.headers))
        if not (is_redacted or self._last_id):
            return exchange
        candidates = copies.exchanges_seen_at(self._archive, exchange.seen, request.method, request.url)
        if not is_redacted:  # Ours may have been redacted since the file was first imported.
            candidates = [
                one for one in candidates if one.id <= self._last_id and (one.redacted or REDACTED in one.url)
            ]
        for ours in sorted(candidates, key=lambda one: not _has_body(one, exchange.body)):
            is_same_request = exchange.request_digest in (None, ours.request_digest) and are_alike(
                request.url, ours.url
            )
            if is_same_request and (united := self._united(exchange, ours)):
                return united
        return exchange

    def _united(self, theirs: Exchange, ours: StoredExchange) -> Exchange | None:
        body, headers = theirs.body, _restored(theirs.headers, ours.headers)
        if body and not _has_body(ours, body):
            if not (ours.body and self._is_alike(theirs, body, ours.body)):
                return None
            body = self._archive.bodies.lazy(ours.body)
            # Redacting a body also changes the headers that describe it. A WARC has written them all anew.
            headers = (*without(headers, {"content-length"}), ("Content-Length", str(body.size)))
            headers = headers if theirs.capture else ours.headers
        asked = replace(theirs.request, url=ours.url, headers=_restored(theirs.request.headers, ours.request_headers))
        return replace(theirs, request=asked, headers=headers, body=body, redacted=ours.redacted)

    def _is_alike(self, theirs: Exchange, body: Body, ours: StoredBody) -> bool:
        """Both are redacted alike first, since that may change more than the secrets, such as a policy's hashes."""
        if max(body.size, ours.size) > limits.PARSED_BYTES:
            return theirs.redacted
        with suppress(DamageError):
            both = (replace(theirs, body=one) for one in (body, self._archive.bodies.lazy(ours)))
            first, second = (self._redactor.exchange(one).value.body or Body() for one in both)
            return are_alike(*(one.read().replace(b"\0", b"").decode("latin-1") for one in (first, second)))
        return False


def _has_body(exchange: StoredExchange, body: Body | None) -> bool:
    return bool(exchange.body and body and exchange.body.sha256 == body.sha256)


def _ours_if_alike(theirs: str, ours: str) -> str:
    return ours if are_alike(theirs, ours) else theirs


def _restored(theirs: Headers, ours: Headers) -> Headers:
    return tuple(
        pair if pair in ours else next((own for own in ours if own[0] == pair[0] and are_alike(own[1], pair[1])), pair)
        for pair in theirs
    )
