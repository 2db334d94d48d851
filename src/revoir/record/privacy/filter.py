"""The privacy filter. Every source of recording passes through it; nothing here does I/O.

It learns secrets as they pass, before it cleans the exchange that shows them, and holds them in memory only.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from cachetools import LRUCache

from revoir.home.settings import Settings
from revoir.model import limits
from revoir.model.addresses.urls import absolute, host_of, is_web, page_url, without_fragment
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import Headers, header
from revoir.model.http.request_fields import is_matched, plain_name, text_fields
from revoir.model.http.socket_log import SocketSent, events_in, packed_events
from revoir.model.http.socket_messages import digested
from revoir.model.moments import SECOND
from revoir.model.redaction import learning
from revoir.model.redaction.detection.findings import SecretKind
from revoir.model.redaction.detection.randomness import is_unusual_password
from revoir.model.redaction.known import KnownSecrets, KnownValues, Learnt, Secret
from revoir.model.redaction.learning import SentFields
from revoir.model.redaction.redactor import Redactor, StreamRedactor, reading_of
from revoir.model.redaction.secrets import REDACTED, Secrets
from revoir.model.text import unescape_html, well_formed
from revoir.model.values import Exchange, Kind, Provenance, Request, Visit

OWN_HEADER = "x-revoir"

_URL = re.compile(r"(?:https?:)?//[^\s<>\"',;]+", re.IGNORECASE)
_REFERENCES = {
    "location": re.compile(r"(.+)"),
    "content-location": re.compile(r"(.+)"),
    "link": re.compile(r"<([^<>]*)>"),
    "refresh": re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE),
}
_SHOWN_STAND_IN = re.compile(
    rf'(?:>[^<>]*?| value=(?:"|&(?:amp;)*quot;)[^"<>]{{0,500}}?){REDACTED}-(?:[0-9a-f]{{16}}|password)'
)
_FRAME_URL = re.compile(r'data-revoir-url=(?:"|&(?:amp;)*quot;)(https?://[^/"&]+)')
_ACCOUNT = re.compile(r"u|usr|.*(user(name|id)?|login(name|id)?|e?mail(address)?)|account(name)?|identifier")
# What a search, a list or a message sends along with the account's name.
_ORDINARY = re.compile(
    r"q|search.*|keywords?|terms?|page.*|offset|cursor|after|before|limit|sort.*|order.*|filter.*|category|status|type"
    r"|.*ids?|date|from|to|lang|locale|action|method|operationname|submit|name|title|subject|message|comment|text"
)
_SIGN_IN_PATH = re.compile(
    r"[^?#]*//[^?#]*/[\w-]{0,20}?(?<![a-z])(?:log[_-]?[io]n|sign[_-]?(?:in|on|up)|auth(?:enticate)?|register|sessions?)"
    r"(?:\.\w+|/)?(?:[?#]|$)",
    re.IGNORECASE,
)
# A number, an item of a list, or an argument in the text of a query: what has no field of its own.
_NESTED_VALUE = re.compile(r'(?:\[\s*+\\?"|,\s*+"|\w\s*+:\s*+\\")([^"\\]{1,64}+)\\?"(?!\s*+:)|":\s*+(\d{4,64}+)')
_REFUSED = 401
_MOST_FIELDS = 20
_SOCKETS_REMEMBERED = 100
_ANSWER_TO_SIGN_IN = 5 * SECOND  # A socket does not say which message answers which.


def is_own_response(headers: Headers) -> bool:
    return header(headers, OWN_HEADER) is not None


def may_teach(exchange: Exchange) -> bool:
    return bool(exchange.request.body) or any(_secrets_in_head(exchange))


def _secrets_in_head(exchange: Exchange) -> Iterator[Secret]:
    asked = exchange.request
    return chain(learning.in_address(asked.url), learning.in_headers(asked.headers + exchange.headers))


def shows_stand_in(markup: str) -> bool:
    """Whether one is in a rendering's text or in a field. A picture of that screen shows the secret itself."""
    return REDACTED in markup and bool(_SHOWN_STAND_IN.search(markup))


class PrivacyFilter:
    """Returns values without their credentials, within the stated limits. For one thread.

    `look_back` is given a site's secrets whenever there may be new ones among them.
    """

    def __init__(
        self,
        secrets: Secrets,
        look_back: Callable[[KnownValues], None] = lambda _: None,
        learnt: Learnt = lambda *_: None,
    ) -> None:
        self._look_back = look_back
        self._secrets = secrets
        self._redactor = Redactor(secrets.stand_ins)
        self._known = KnownSecrets(learnt)
        self._last_asked: tuple[object, Headers] = (None, ())
        self._signing_in_until: LRUCache[str, int] = LRUCache(_SOCKETS_REMEMBERED)

    def visit(self, visit: Visit, own: Provenance | None = None) -> Visit:
        """`own` is given to a visit that has no provenance."""
        url = page_url(self.url(visit.url))
        title = self.text(" ".join(visit.title.split()), visit.url)[: limits.TITLE_CHARACTERS]
        return replace(visit, url=url, title=title, provenance=visit.provenance or own)

    def url(self, url: str) -> str:
        return self._secrets.url(well_formed(url), self._known.of_site(url))

    def exchange(self, exchange: Exchange, settings: Settings) -> Exchange:
        asked, known = exchange.request, self._known.of_site(exchange.request.url)
        sent = self._learn(exchange, known)
        # Before the answer is read, since a replayed page will not have its stand-ins yet either.
        replayed = replace(asked, body=sent.as_replayed(known))
        url = self.url(without_fragment(asked.url))
        asking = (asked.headers, settings, host_of(asked.url))
        if asking != self._last_asked[0]:  # A client repeats its headers.
            self._last_asked = asking, self._headers(asked.headers, asked.url, settings)
        if location := header(exchange.headers, "location"):  # The body of a redirect often repeats it.
            self.url(absolute(asked.url, location) or "")
        sent_password = self._sends_password(asked, sent)
        if exchange.kind is Kind.SOCKET and exchange.body:
            exchange = replace(exchange, body=self._without_sent_messages(exchange, exchange.body, known))
            sent_password = exchange.seen < self._signing_in_until.get(asked.url, 0)
        exchange = self._redactor.exchange(exchange, known, sent_password=sent_password).value
        self._look_back(known)
        return replace(
            exchange,
            request=Request(url, asked.method, self._last_asked[1]),
            headers=self._headers(exchange.headers, asked.url, settings),
            error=exchange.error and replace(exchange.error, detail=self.text(exchange.error.detail, asked.url)),
            request_digest=exchange.request_digest or self._digest(exchange, replayed, sent),
        )

    def _without_sent_messages(self, part: Exchange, body: Body, known: KnownValues) -> Body | None:
        """Each teaches as a request's body does, and is no more stored than that is."""
        if (events := events_in(body.read())) is None:
            return None
        for place, event in enumerate(events):
            if isinstance(event, SocketSent):
                asked = replace(part.request, body=event.data.lstrip(b"0123456789"))  # Socket.IO numbers its JSON.
                if self._learn(replace(part, request=asked), known).has_password:
                    self._signing_in_until[asked.url] = event.at + _ANSWER_TO_SIGN_IN
                events[place] = digested(event)
        return Body(packed_events(events))

    def _sends_password(self, asked: Request, sent: SentFields) -> bool:
        return sent.has_password or (bool(asked.body) and _SentForm(asked).holds_usual_password(self._sites_of(asked)))

    def _digest(self, answered: Exchange, replayed: Request, sent: SentFields) -> bytes | None:
        if not (asked := answered.request).body:
            return None
        form = _SentForm(asked)
        if form.holds_usual_password(self._sites_of(asked)) or (not sent.has_password and form.may_sign_in(answered)):
            return self._secrets.names_digest(asked)
        return self._secrets.request_digest(replayed)

    def known(self, url: str) -> KnownValues:
        return self._known.of_site(url)

    def learn(self, exchange: Exchange) -> None:
        """Ahead of a visit whose address or title may repeat a secret of its own source."""
        self._learn(exchange, self._known.of_site(exchange.request.url))

    def read_ahead(self, exchange: Exchange) -> None:
        """Learns all that it shows, for the sake of earlier ones that are yet to be cleaned."""
        known = self._known.of_site(exchange.request.url)
        sent = self._learn(exchange, known)
        self.url(exchange.request.url)
        if exchange.body and exchange.body.size <= CHUNK_BYTES:
            handed_out = known.handed_out.copy()  # The earlier requests were sent without its stand-ins.
            self._redactor.exchange(exchange, known, sent_password=self._sends_password(exchange.request, sent))
            known.handed_out = handed_out

    def learn_password(self, password: str, url: str) -> None:
        self._known.of_site(url).add(well_formed(password), SecretKind.PASSWORD)

    def stream(self, first_piece: Exchange) -> StreamRedactor:
        """For the pieces of a body that is stored before it has ended."""
        known = self._known.of_site(first_piece.request.url)
        sent_password = self._sends_password(first_piece.request, self._learn(first_piece, known))
        reading = reading_of(first_piece, known, sent_password=sent_password)
        return StreamRedactor(self._redactor, first_piece, reading, known)

    def rendering(self, markup: str, url: str) -> str:
        """Its frames may be of other sites, with secrets of their own."""
        own = self._known.of_site(url)
        framed = {self._known.of_site(unescape_html(frame)) for frame in set(_FRAME_URL.findall(markup))} - {own}
        for known in framed:
            if any(known.values()):
                markup = self._redactor.text(markup, known.copy()).value
        return self.text(markup, url)

    def text(self, text: str, url: str) -> str:
        """For a title or other text of the page at this URL."""
        known = self._known.of_site(url)
        cleaned = text and self._redactor.text(well_formed(text), known).value
        self._look_back(known)
        return cleaned

    def _learn(self, exchange: Exchange, known: KnownValues) -> SentFields:
        sites = self._sites_of(exchange.request)
        sent = SentFields(exchange.request, sites)
        for value, kind in chain(_secrets_in_head(exchange), sent.secrets()):
            for site in [known] if kind is SecretKind.COOKIE else sites:
                site.add(value, kind)
        for site in sites:
            self._look_back(site)
        return sent

    def _sites_of(self, request: Request) -> set[KnownValues]:
        """What a page sends to an API on another site is a secret of both."""
        origin = header(request.headers, "origin") or ""
        return set(map(self._known.of_site, (request.url, origin) if is_web(origin) else (request.url,)))

    def _headers(self, headers: Headers, url: str, settings: Settings) -> Headers:
        kept = []
        room = limits.HEADER_BYTES
        for name, value in headers:
            if (size := len(name) + len(value)) <= room:
                room -= size
                may_name = "//" in value or name.lower() in _REFERENCES
                names_excluded = may_name and any(map(settings.excludes, _named_urls(name, value, url)))
                kept.append((name, REDACTED if names_excluded else value))
        referrer = header(headers, "referer")
        if referrer:  # It is cleaned as its own page's address was.
            kept = [(name, self.url(value) if value == referrer else value) for name, value in kept]
        return self._secrets.headers(tuple(kept), self._known.of_site(url))


class _SentForm:
    """Whether a request may hold a password that its digest cannot leave out, and so would let be guessed.

    A script may send a password under any name, or hashed. A long one that was typed is found by its value and
    replaced. For the rest, only the names of the request's fields are digested.
    """

    def __init__(self, request: Request) -> None:
        self._url, self._body = request.url, (request.body or b"")[: limits.PARSED_REQUEST_BYTES]
        fields = text_fields(request.body or b"", header(request.headers, "content-type") or "")
        self._has_account = any(_is_account(name) for name, _ in fields)
        # A password may be the account's name too, which leaving that out would tell.
        self._values = {value for name, value in fields if value and is_matched(name) and not _is_account(name)}
        self._has_unexplained_value = any(
            value in self._values and not _is_ordinary(name, value) for name, value in fields
        )
        self._has_fields = bool(fields)

    def holds_usual_password(self, sites: Iterable[KnownValues]) -> bool:
        """One that was typed or sent, and is too usual to be replaced wherever it stands."""
        values = self._values | self._nested_values()
        if not self._has_fields:
            values.add(self._body.decode(errors="replace"))
        return any(site.is_password(value) and not is_unusual_password(value) for site in sites for value in values)

    def may_sign_in(self, answered: Exchange) -> bool:
        """For when nobody saw the password typed: by where the form went, or by what came back."""
        if len(self._values) > _MOST_FIELDS:
            return False
        if _SIGN_IN_PATH.match(self._url):
            return True
        if not (self._has_account and (self._has_unexplained_value or self._nested_values())):
            return False
        return answered.status == _REFUSED or answered.redacted or any(learning.in_headers(answered.headers))

    def _nested_values(self) -> set[str]:
        text = self._body.decode(errors="replace")
        found = _NESTED_VALUE.findall(text) if text.lstrip().startswith(("{", "[")) else []
        return {string or number for string, number in found}


def _named_urls(name: str, value: str, base: str) -> Iterator[str]:
    references = _URL.findall(value)
    if pattern := _REFERENCES.get(name.lower()):
        references += pattern.findall(value)
    for reference in references:
        # A policy may name `*.example.org`, which is no URL.
        yield absolute(base, reference) or "https://" + reference.partition("//")[2].lower()


def _is_ordinary(name: str, value: str) -> bool:
    """Many sites renew their session's cookie with every answer, so that alone tells no sign-in."""
    if plain_name(name) == "query":  # GraphQL signs in by a mutation.
        return "mutation" not in value
    return bool(_ORDINARY.fullmatch(plain_name(name)))


def _is_account(name: str) -> bool:
    return bool(_ACCOUNT.fullmatch(plain_name(name)))
