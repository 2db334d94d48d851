"""The privacy filter. Every source of recording passes through it; nothing here does I/O."""

import html
import json
import re
from collections import OrderedDict
from dataclasses import replace
from urllib.parse import parse_qsl

from revoir.home.settings import Settings
from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.headers import Headers, header
from revoir.model.secrets import REDACTED, Secrets
from revoir.model.text import well_formed
from revoir.model.urls import page_url, without_fragment
from revoir.model.values import Exchange, Provenance, Request, Visit

OWN_HEADER = "x-revoir"

_TOKEN_FIELDS = {"accesstoken", "refreshtoken", "idtoken", "oauthtokensecret"}
_TOKEN_RESPONSE_BYTES = 256 * limits.KIB
_URL = re.compile(r"(?:https?:)?//[^\s<>\"',;]+", re.IGNORECASE)
_PAIR_IN_TEXT = re.compile(r"(?<=[?&#;])[\w.%-]{1,100}=[^&#\"'\s<>)]+")
_MARKUP = re.compile(rb"\s*<")
_SECRETS_REMEMBERED = 5000
# Renderings always put values in double quotes. The tag's end is not required, so no match is ever tried twice.
_TAG = re.compile(r'<[a-zA-Z](?:[^"<>]++|"[^"]*+")*+')
_ATTRIBUTE = re.compile(r'(?<=\s)([^\s"=]++)="([^"]*+)"')
_URL_ATTRIBUTES = {"href", "xlink:href", "src", "action", "formaction", "poster", "data", "ping", "data-revoir-url"}


def is_own_response(headers: Headers) -> bool:
    return header(headers, OWN_HEADER) is not None


class PrivacyFilter:
    """Returns values without their credentials, within the stated limits."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._replaced: OrderedDict[str, str] = OrderedDict()
        self._last_url = ("", "")
        self._last_asked: tuple[object, Headers] = (None, ())

    def visit(self, visit: Visit, own: Provenance | None = None) -> Visit:
        """`own` is given to a visit that has no provenance."""
        url = page_url(self._url(visit.url))
        title = self.text(" ".join(visit.title.split()))[: limits.TITLE_CHARACTERS]
        return replace(visit, url=url, title=title, provenance=visit.provenance or own)

    def exchange(self, exchange: Exchange, settings: Settings) -> Exchange:
        asked = exchange.request
        if (asked.headers, settings) != self._last_asked[0]:  # A client repeats its headers.
            self._last_asked = (asked.headers, settings), self._headers(asked.headers, settings)
        request = Request(self._url(without_fragment(asked.url)), asked.method, self._last_asked[1])
        body, error = exchange.body, exchange.error and replace(exchange.error, detail=self.text(exchange.error.detail))
        if _holds_tokens(exchange):
            body, error = None, Gap(Cause.HOLDS_TOKENS)
        headers = self._headers(exchange.headers, settings)
        digest = exchange.request_digest or self._secrets.request_digest(asked)
        return replace(exchange, request=request, headers=headers, body=body, error=error, request_digest=digest)

    def rendering(self, markup: str) -> str:
        """A link, or the page's own address, can hold a secret that no request ever carried."""
        return self.text(self._markup(well_formed(markup)))

    def _markup(self, markup: str) -> str:
        return _TAG.sub(lambda tag: _ATTRIBUTE.sub(self._attribute, tag[0]), markup)

    def _attribute(self, attribute: re.Match[str]) -> str:
        name = attribute[1]
        if name != "srcdoc" and (name not in _URL_ATTRIBUTES or attribute[2].startswith("data:")):
            return attribute[0]
        value = html.unescape(attribute[2])
        cleaned = self._markup(value) if name == "srcdoc" else self._secrets.url(value)
        return attribute[0] if cleaned == value else f'{name}="{html.escape(cleaned)}"'

    def text(self, text: str) -> str:
        """Renderings and titles repeat the URLs that a page used. Only secrets met in those are replaced."""
        text = well_formed(text)
        if not self._replaced:
            return text
        return _PAIR_IN_TEXT.sub(lambda pair: self._replaced.get(pair[0], pair[0]), text)

    def _url(self, url: str) -> str:
        if url != self._last_url[0]:  # A visit and its source come one after the other.
            self._last_url = (url, self._secrets.url(well_formed(url), self._remember))
        return self._last_url[1]

    def _remember(self, secret: str, stand_in: str) -> None:
        self._replaced[secret] = stand_in
        self._replaced.move_to_end(secret)
        if len(self._replaced) > _SECRETS_REMEMBERED:
            self._replaced.popitem(last=False)

    def _headers(self, headers: Headers, settings: Settings) -> Headers:
        kept = []
        room = limits.HEADER_BYTES
        for name, value in headers:
            if (size := len(name) + len(value)) <= room:
                room -= size
                names_excluded = "//" in value and any(settings.excludes(_as_url(url)) for url in _URL.findall(value))
                kept.append((name, REDACTED if names_excluded else value))
        return self._secrets.headers(tuple(kept))


def _as_url(reference: str) -> str:
    return "https://" + reference.partition("//")[2].lower()


def _holds_tokens(exchange: Exchange) -> bool:
    if exchange.body is None or exchange.body.size > _TOKEN_RESPONSE_BYTES:
        return False
    data = exchange.body.read()
    if _MARKUP.match(data) or not (b"_token" in data or b"Token" in data):
        return False
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = dict(parse_qsl(data.decode("latin-1"))) if b" " not in data.strip() else {}
    names = _field_names(fields, depth=2)
    return bool(names & _TOKEN_FIELDS) and (
        exchange.request.method != "GET" or bool(names & {"tokentype", "expiresin"})
    )


def _field_names(fields: object, depth: int) -> set[str]:
    """Of an object, and of the objects that it wraps, as in `{"data": {"accessToken": …}}`."""
    if not isinstance(fields, dict):
        return set()
    names = {name.lower().replace("_", "") for name, value in fields.items() if isinstance(value, str | int)}
    return names.union(*(_field_names(value, depth - 1) for value in fields.values())) if depth else names
