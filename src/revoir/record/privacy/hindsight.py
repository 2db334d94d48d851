"""Redacting what was recorded just before a value in it turned out to be a secret.

A page may hold a token under no telling name, which its script then sends as `Authorization`. By then the page is
stored. So the latest content stays in memory, each new secret is looked for there, and what holds it is replaced.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from revoir.archive.archive import Archive
from revoir.archive.write.redacting import Replacer
from revoir.model import limits
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import header
from revoir.model.redaction.known import KnownValues
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.scope import is_static_type
from revoir.model.values import Exchange, Kind, Rendering
from revoir.record.privacy.filter import shows_stand_in

Correction = Callable[[Replacer], None]

_CODE = (Kind.SCRIPT, Kind.STYLE)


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
        correction: Correction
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

    def _write(self, correction: Correction) -> None:
        with Replacer.while_recording(self._archive) as replacer:
            correction(replacer)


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
