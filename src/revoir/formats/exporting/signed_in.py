"""Which stored pages may show what only their visitor could see."""

from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.archive.read import selections
from revoir.model.http.signed_in import has_credential, is_anonymous, was_seen
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Via

_REMEMBERED = 4096


class SignedIn:
    def __init__(self, archive: Archive) -> None:
        self._database = archive.database
        self._document = lru_cache(_REMEMBERED)(self._judge_document)
        self._is_public_copy = lru_cache(_REMEMBERED)(self._was_sent_to_a_stranger)

    def page(self, page_id: int) -> bool:
        """Any visit counts. One with no source, as from a history file, has a title that nothing vouches for."""
        sources = selections.sources_of(self._database, page_id)
        return any(self._document(source_id, via) if source_id else not was_seen((), via) for source_id, via in sources)

    def _judge_document(self, source_id: int, via: Via) -> bool:
        """The routes of a single-page app are judged together, since one may show what another fetched."""
        return any(
            self._exchange(exchange, via, is_source=exchange.id == source_id)
            for exchange in selections.content_of_document(self._database, source_id)
        )

    def _exchange(self, exchange: StoredExchange, via: Via, *, is_source: bool) -> bool:
        headers = exchange.request_headers
        # The answer to a sign-in form is private before any cookie has been sent.
        if has_credential(exchange.url, headers) or (exchange.kind is Kind.DOCUMENT and exchange.method != "GET"):
            return True
        if was_seen(headers, via):
            return False
        if not headers:
            return is_source or exchange.body is not None
        if exchange.status is None or exchange.is_redirect:
            return False
        return not (exchange.body and self._is_public_copy(exchange.url, exchange.body.id))

    def _was_sent_to_a_stranger(self, url: str, body_id: int) -> bool:
        """Whether the very bytes that a cache gave had crossed the network for an anonymous request."""
        requests = selections.requests_answered_by(self._database, url, body_id)
        return any(is_anonymous(url, headers, via) for headers, via in requests)
