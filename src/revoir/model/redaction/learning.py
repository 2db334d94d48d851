"""What an exchange shows to be secret: a password, a session's cookie, an Authorization value, a sign-in's token."""

import base64
import binascii
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote_to_bytes

from revoir.model import limits
from revoir.model.http.headers import Headers, header
from revoir.model.http.request_fields import is_matched, text_fields
from revoir.model.redaction.detection.escapes import unescaped
from revoir.model.redaction.detection.findings import SecretKind, SecretSpan
from revoir.model.redaction.detection.forms import FormSearch
from revoir.model.redaction.detection.names import CHOSEN_BY_PERSON, Meaning, is_handed_out, meaning_of
from revoir.model.redaction.detection.randomness import is_random, is_unusual_password
from revoir.model.redaction.known import KnownValues, Secret, is_worth_knowing
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN
from revoir.model.values import Request

# A request does not say which of its cookies are HttpOnly, and they may have been set before recording began.
_SESSION_COOKIE = re.compile(r"sess|sid(?![a-z])|auth|token|jwt|login|remember|identity|^__(host|secure)-", re.I)
_HTTP_ONLY = re.compile(r";\s*httponly", re.IGNORECASE)
_DRAWN = (Meaning.CREDENTIAL, Meaning.TOKEN)
# Express has `s:ID.SIGNATURE`, Rails `ID--SIGNATURE`, Django `ID:TIME:SIGNATURE`; Jetty and Tomcat add `.node0`.
_SIGNED = re.compile(r"([\w.:|+/=@-]{16,300})(?:[.:|!][\w+/=-]{3,200}|--[0-9a-f]{40,128})")
_SHORTEST = 8
_USER_INFO = re.compile(r"https?://([^/?#:]*:[^/?#]+)@")
_PATH = re.compile(r"(?:/[\w.-]+)+/?")

_WHOLE_ANSWER = re.compile(rb'\s*+"?(?:Bearer )?([\w+/=.~|:-]{20,2000}+)"?\s*+')
_JSON_START = re.compile(rb"""(?:\xef\xbb\xbf|\)\]\}',?|for ?\(;;\);|while ?\(1\);)?\s*+[{\[]\s*+["{\[\d]""")
_SMALL_ANSWER = 4096
_HTML = re.compile(rb"<(?:!doctype html|html|head|body|div|span|p|a|form|input|meta|link|script|img)[\s>]", re.I)
# In XML, YAML, a form's encoding, an event stream or plain words: perhaps a name, and then a value.
_NAMED_VALUE = re.compile(
    rb"""(?:([A-Za-z_][\w.-]{0,50}+)["']?\s*+[:=>]\s*+["']?)?(?<![\w+/.~%-])([\w+/.~%-]{20,}+=*+)(?![\w:])"""
)
_ADDRESS = re.compile(rb"\w++://[^\s\"'<>]*+")
_JSON_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.DOTALL)


def in_address(url: str) -> Iterator[Secret]:
    """Chromium shows an extension no Authorization header that it has made itself."""
    if found := _USER_INFO.match(url):
        yield from _credentials(f"Basic {base64.b64encode(unquote_to_bytes(found[1])).decode()}")


def in_headers(headers: Headers) -> Iterator[Secret]:
    """Of a request or of an answer."""
    for name, value in headers:
        match _role_of(name):
            case "cookie":
                pairs = (pair.strip().partition("=") for pair in value.split(";"))
                yield from (one for name, _, value in pairs if _is_session_cookie(name) for one in _cookie(value))
            case "set-cookie":
                for line in value.splitlines():
                    name, _, value = line.partition(";")[0].strip().partition("=")
                    if _HTTP_ONLY.search(line) or _is_session_cookie(name):
                        yield from _cookie(value)
            case "credential":
                yield from _credentials(value)
            case "sec-websocket-protocol":  # The only header in which a script can give a socket a token.
                offered = (name.rpartition(".")[2] if "bearer" in name else name for name in re.split(", *", value))
                yield from ((name, SecretKind.TOKEN) for name in offered if is_random(name))


@lru_cache(maxsize=1024)
def _role_of(name: str) -> str | None:
    if name.lower() in ("cookie", "set-cookie", "sec-websocket-protocol"):
        return name.lower()
    return "credential" if meaning_of(name) in _DRAWN or name.lower().endswith("-auth") else None


@lru_cache(maxsize=1024)
def _is_session_cookie(name: str) -> bool:
    return bool(_SESSION_COOKIE.search(name)) and meaning_of(name) is not Meaning.CSRF


@lru_cache(maxsize=256)
def _cookie(value: str) -> tuple[Secret, ...]:
    """A signed one gives its id too, which pages repeat without the signature."""
    value = unescaped(value.strip().strip('"'))
    signed = None if value.startswith("eyJ") and value.count(".") == 2 else _SIGNED.fullmatch(value)
    ids = [part for part in re.split(r"[.:|]", signed[1]) if is_random(part)] if signed else []
    return tuple((one, SecretKind.COOKIE) for one in (*ids[:2], value))


def _credentials(value: str) -> Iterator[Secret]:
    scheme, _, credential = value.strip().rpartition(" ")
    yield unescaped(credential), SecretKind.PASSWORD if scheme.lower() == "basic" else SecretKind.TOKEN
    if scheme.lower() == "basic":
        try:
            name, _, password = base64.b64decode(credential).decode(errors="replace").partition(":")
        except (binascii.Error, ValueError):
            return
        yield (password, SecretKind.PASSWORD) if password else (name, SecretKind.TOKEN)


class SentFields:
    """The secrets in a request's body."""

    def __init__(self, request: Request, sites: set[KnownValues]) -> None:
        self._body = request.body or b""
        fields = text_fields(self._body, header(request.headers, "content-type") or "") if self._body else []
        self._passwords = [(name, value) for name, value in fields if _is_password(name, value, sites)]

    @property
    def has_password(self) -> bool:
        return bool(self._passwords)

    def secrets(self) -> Iterator[Secret]:
        yield from ((value, SecretKind.PASSWORD) for _, value in self._passwords)
        if self._body:  # Also those in XML, or in the text of a GraphQL query.
            spans = FormSearch(b"?" + self._body[: limits.PARSED_REQUEST_BYTES]).spans()
            yield from ((span.value, span.kind) for span in spans if is_worth_knowing(span))

    def as_replayed(self, known: KnownValues) -> bytes:
        """The body that a replayed page will send, since it gets stand-ins. Its digest gives no password away."""
        body = self._body
        unlisted = {value: PASSWORD_STAND_IN for name, value in self._passwords if is_matched(name)}
        for value, stand_in in {**known.handed_out, **unlisted}.items() if body else ():
            if len(value) >= _SHORTEST or value in unlisted:
                for spelling in _spellings(value):
                    body = body.replace(spelling, stand_in.encode())
        return body


def _is_password(name: str, value: str, sites: set[KnownValues]) -> bool:
    """A script may send what was typed into a password input under any name."""
    if any(site.is_password(value) for site in sites) and is_unusual_password(value):
        return True
    is_named = any(name in site.password_fields for site in sites) or meaning_of(name) in CHOSEN_BY_PERSON
    return bool(value) and is_named and not _PATH.fullmatch(value)


def _spellings(value: str) -> list[bytes]:
    """As a browser sends it in a form or in JSON."""
    texts = (value, quote(value, "!'()*", errors="replace"), quote_plus(value, "*", errors="replace"))
    return [text.encode(errors="replace") for text in (*texts, json.dumps(value, ensure_ascii=False)[1:-1])]


def unnamed_tokens(data: bytes, *, answers_password: bool) -> Iterator[SecretSpan]:
    """The answer to a sign-in hands out a token, whatever the site calls it."""
    if whole := _WHOLE_ANSWER.fullmatch(data):
        if is_handed_out("", value := whole[1].decode()):
            yield SecretSpan(*whole.span(1), SecretKind.TOKEN, value)
    elif answers_password and _JSON_START.match(data):
        name = ""
        for string in _JSON_STRING.finditer(data):
            text = string[1].decode(errors="replace")
            if string[2]:
                name = text
            elif is_handed_out(name, value := unescaped(text)):
                yield SecretSpan(*string.span(1), SecretKind.TOKEN, value, name[:50])
    elif answers_password and len(data) <= _SMALL_ANSWER and not _HTML.search(data):
        for found in _NAMED_VALUE.finditer(_ADDRESS.sub(lambda address: b" " * len(address[0]), data)):
            name, value = (found[1] or b"").decode(), unescaped(found[2].decode())
            if is_handed_out(name, value):
                yield SecretSpan(*found.span(2), SecretKind.TOKEN, value, name)
