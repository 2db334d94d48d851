"""Taking credentials out of URLs, headers and request bodies.

Recording and replay use the same functions with the same key, so a request with a secret finds its stored answer.
Applying them twice changes nothing. A password gets no digest at all, since a digest would let it be guessed.
"""

import hmac
import json
import re
from collections.abc import Callable
from email import message_from_bytes
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote

from revoir.model import limits
from revoir.model.headers import Headers, header, media_type
from revoir.model.values import Request

REDACTED = "redacted"

_REDACTED_VALUE = re.compile(rf"{REDACTED}(-[0-9a-f]{{16}})?")
_PASSWORD = re.compile(
    r".*(password|passwd|passphrase|passcode|pwd|cardnumber|ccnum|creditcard|onetimecode|securitycode).*"
    r"|(user|new|old)?(pass|pw)\d?|pin|t?otp|otpcode|mfacode|(card|cc)?(cvv|cvc|csc)\d?|ssn"
)
_SECRET = re.compile(
    r".*(token|secret|signature|credential|apikey|accesskey|authkey|privatekey|sessionkey|sessionid|sessid|csrf|xsrf)"
    r"|auth|authorization|authcode|jwt|sig|hmac|bearer|codeverifier|saml(response|art)|assertion|oobcode"
)
_SECRET_IF_LONG = re.compile(r"code|key|sid|session|ticket|reset|magic")
_LONG = 16
_SECRET_HEADER = re.compile(
    r"cookie|authoriz|authentication|token|secret|session|signature|credential|passw|csrf|xsrf|jwt|assertion|dpop"
    r"|(^|-)(api|access|subscription|functions|private|client)?-?key($|-)|(^|-)(auth|otp)($|-)|websocket-protocol"
)
_PAIR = re.compile(r"(?<=[?&#;])([^=?&#;]+)=([^&#]*)")
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*")
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_URL_IN_HEADER = re.compile(r"[^\s<>\"]+")
_NOT_PLAIN = re.compile(r"[^a-z0-9]")
_NESTING = 3
_DIGEST_BYTES = 16


def is_redacted(value: str) -> bool:
    return bool(_REDACTED_VALUE.fullmatch(value))


def without_login(url: str) -> str:
    return _USERINFO.sub("", url) if "@" in url else url


def _plain_name(name: str) -> str:
    """`user[Pass_word]` and `password` are the same kind of field."""
    return _NOT_PLAIN.sub("", unquote(name[-100:]).lower().rstrip("]").rpartition("[")[2])


def _is_password(name: str) -> bool:
    return bool(_PASSWORD.fullmatch(_plain_name(name)))


@lru_cache(maxsize=1024)
def _is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name.lower())) and not name.lower().startswith("access-control-")


class LargeBodyDigest:
    """What `Secrets.request_digest` gives for a body too large to parse, taken a piece at a time."""

    def __init__(self, key: bytes) -> None:
        self._hmac = hmac.new(key, digestmod="sha256")

    def update(self, data: bytes) -> None:
        self._hmac.update(data)

    def digest(self) -> bytes:
        return self._hmac.digest()[:_DIGEST_BYTES]


class Secrets:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def _digest(self, data: bytes) -> bytes:
        return hmac.digest(self._key, data, "sha256")[:_DIGEST_BYTES]

    def large_body_digest(self) -> LargeBodyDigest:
        return LargeBodyDigest(self._key)

    def _stand_in(self, value: str) -> str:
        if is_redacted(value):
            return value
        return f"{REDACTED}-{self._digest(unquote(value).encode(errors='replace'))[:8].hex()}"

    def url(self, url: str, replaced: Callable[[str, str], None] | None = None, depth: int = 0) -> str:
        """The URL without its secrets. `replaced` is told each `name=value` that changed, and what it became."""

        def clean(pair: re.Match[str]) -> str:
            cleaned = f"{pair[1]}={self._value(pair[1], pair[2], has_state, depth)}"
            if replaced and cleaned != pair[0]:
                replaced(pair[0], cleaned)
            return cleaned

        if "=" not in url and "@" not in url and "eyJ" not in url:
            return url
        has_state = "state=" in url
        path, mark, query = without_login(url).partition("?")
        url = (_PAIR.sub(clean, path) if "=" in path else path) + _PAIR.sub(clean, mark + query)
        return _JWT.sub(lambda token: self._stand_in(token[0]), url) if "eyJ" in url else url

    def _value(self, name: str, value: str, has_state: bool, depth: int) -> str:
        if not value:
            return value
        plain = _plain_name(name)
        if _PASSWORD.fullmatch(plain):
            # As often as not, these two name a map pin or a ticket, and pages that differ in them must stay apart.
            return self._stand_in(value) if plain in ("pin", "pass") else REDACTED
        is_long = len(value) >= _LONG or (has_state and plain == "code")
        if _SECRET.fullmatch(plain) or (is_long and _SECRET_IF_LONG.fullmatch(plain)):
            return self._stand_in(value)
        if depth >= _NESTING:
            return value
        if "=" in value:
            return self.url(value, depth=depth + 1)
        inner = unquote(value)  # A return address, such as `next=…`, carries secrets of its own.
        cleaned = self.url(inner, depth=depth + 1) if inner != value else inner
        return value if cleaned == inner else quote(cleaned, safe="", errors="replace")

    def headers(self, headers: Headers) -> Headers:
        return tuple([(name, self._header(name, value)) for name, value in headers if not name.startswith(":")])

    def _header(self, name: str, value: str) -> str:
        if _is_secret_header(name):
            ranks_variants = name.lower() in ("cookie", "authorization") and not value.lower().startswith("basic ")
            return self._stand_in(value) if ranks_variants else REDACTED
        if "?" in value or "://" in value or "#" in value or "eyJ" in value or "sessionid=" in value:
            return _URL_IN_HEADER.sub(lambda url: self.url(url[0]), value)
        return value

    def request_digest(self, request: Request) -> bytes | None:
        """Names a request body by its content, leaving out password-like fields and multipart boundaries."""
        if not request.body:
            return None
        return self._digest(_without_passwords(request.body, header(request.headers, "content-type") or ""))


def _without_passwords(body: bytes, content_type: str) -> bytes:
    if len(body) > limits.PARSED_REQUEST_BYTES:
        return body
    kind = media_type(content_type)
    fields: object
    if kind == "multipart/form-data":
        form = message_from_bytes(f"content-type: {content_type}\r\n\r\n".encode(errors="replace") + body)
        named = ((str(part.get_param("name", "", "content-disposition")), part) for part in form.walk())
        fields = [(name, part.get_payload(decode=True)) for name, part in named if not _is_unmatched(name)]
    elif body.lstrip()[:1] in (b"{", b"["):
        try:
            fields = json.loads(body, object_pairs_hook=_json_fields)
        except (ValueError, RecursionError):
            return body
    elif b"=" in body and kind in ("", "application/x-www-form-urlencoded", "text/plain"):
        pairs = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        fields = [(name, value) for name, value in pairs if not _is_unmatched(name)]
    else:
        return body
    return ascii(fields).encode()


def _json_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    return {name: value for name, value in sorted(pairs, key=lambda pair: pair[0]) if not _is_unmatched(name)}


def _is_unmatched(name: str) -> bool:
    """Passwords, and tokens that change with each session. Other tokens, such as a list's cursor, pick the answer."""
    return _is_password(name) or bool(re.search("secret|csrf|xsrf|authenticitytoken", _plain_name(name)))
