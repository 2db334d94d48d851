"""Taking credentials out of URLs, headers and request bodies.

Recording and replay use the same functions with the same key, so a request with a secret finds its stored answer.
Applying them twice changes nothing. `redaction` decides what a secret is.
"""

import hmac
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from revoir.model import limits
from revoir.model.http.headers import Headers, header
from revoir.model.http.request_fields import matched_content, text_fields
from revoir.model.redaction import format_2
from revoir.model.redaction.detection.escapes import unescaped
from revoir.model.redaction.detection.patterns import has_cue
from revoir.model.redaction.detection.randomness import is_unusual_token
from revoir.model.redaction.known import KnownValues
from revoir.model.redaction.redactor import Redactor
from revoir.model.redaction.stand_ins import PASSWORD_STAND_IN, REDACTED, StandIns, is_redacted
from revoir.model.values import Request

__all__ = ["REDACTED", "RequestBody", "Secrets", "is_redacted", "without_login"]

_SECRET_HEADER = re.compile(
    r"cookie|authoriz|authentication|token|secret|session|signature|credential|passw|csrf|xsrf|jwt|assertion|dpop"
    r"|(^|-)(api|access|subscription|functions|private|client)?-?key($|-)|(^|-)(auth|otp)($|-)|websocket-protocol"
)
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_URL_IN_HEADER = re.compile(r"[^\s<>\"]+")
_LONG_PIECE = re.compile(r"(?<=[/=])[^/?&#;=]{12,}+(?:=++(?![^&#]))?")
_PIECES_TRIED = 6
_DIGEST_BYTES = 16


def without_login(url: str) -> str:
    return _USERINFO.sub("", url) if "@" in url else url


@lru_cache(maxsize=1024)
def _is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name.lower())) and not name.lower().startswith("access-control-")


class Secrets:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self.stand_ins = StandIns(key)
        self._redactor = Redactor(self.stand_ins)

    def large_body_digest(self) -> hmac.HMAC:
        """For what `request_digest` gives for a body too large to parse, taken a piece at a time."""
        return hmac.new(self._key, digestmod="sha256")

    def url(self, url: str, known: KnownValues | None = None) -> str:
        """The URL without its secrets. The secrets that its form gives away are added to `known`."""
        return self._redactor.url(without_login(url), known).value

    def stored_forms(self, url: str) -> list[str]:
        """What `url` gives, and then what earlier releases stored in its place."""
        plain = without_login(url)
        return list(dict.fromkeys([self.url(plain), format_2.stored_url(plain, self.stand_ins)]))

    def guessed_forms(self, url: str) -> Iterator[str]:
        """What may have been stored if a part of the URL was then known as a secret, which nothing remembers now."""
        plain = without_login(url)
        pieces = (piece for piece in _LONG_PIECE.findall(plain, plain.find("/", 8)) if is_unusual_token(unquote(piece)))
        for piece in islice(pieces, _PIECES_TRIED):
            cleaned, stand_in = self.url(plain), self.stand_ins.of(unescaped(piece))
            guesses = (cleaned.replace(piece, stand_in), self.url(plain.replace(piece, PASSWORD_STAND_IN)))
            yield from (guess for guess in guesses if guess != cleaned)

    def headers(self, headers: Headers, known: KnownValues | None = None) -> Headers:
        values = "\n".join([value for name, value in headers if not _is_secret_header(name)])
        data = values.encode(errors="replace")
        is_plain = "@" not in values and not has_cue(data) and not (known and any(known.spans(data)))
        return tuple(
            [
                (name, value if is_plain and not _is_secret_header(name) else self._header(name, value, known))
                for name, value in headers
                if not name.startswith(":")
            ]
        )

    def _header(self, name: str, value: str, known: KnownValues | None) -> str:
        if _is_secret_header(name):
            ranks_variants = name.lower() in ("cookie", "authorization") and not value.lower().startswith("basic ")
            return self.stand_ins.of(unquote(value)) if ranks_variants else REDACTED
        return self._redactor.text(_URL_IN_HEADER.sub(lambda url: self.url(url[0], known), value), known).value

    def request_digest(self, request: Request) -> bytes | None:
        """Names a request body by its content, leaving out password-like fields and multipart boundaries."""
        if not request.body:
            return None
        content = matched_content(request.body, header(request.headers, "content-type") or "")
        return hmac.digest(self._key, content, "sha256")[:_DIGEST_BYTES]

    def names_digest(self, request: Request) -> bytes | None:
        """Names a request body by the names of its fields alone, for when any of their values may be a password."""
        if not request.body:
            return None
        names = {name for name, _ in text_fields(request.body, header(request.headers, "content-type") or "")}
        return hmac.digest(self._key, ascii(("names", sorted(names))).encode(), "sha256")[:_DIGEST_BYTES]


class RequestBody:
    """A small one is kept for the privacy filter, which leaves passwords out of its digest. A large one is not kept."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._start = bytearray()
        self._large: hmac.HMAC | None = None

    def write(self, data: bytes) -> None:
        if self._large:
            self._large.update(data)
            return
        self._start += data
        if len(self._start) > limits.PARSED_REQUEST_BYTES:
            self._large = self._secrets.large_body_digest()
            self._large.update(bytes(self._start))
            self._start = bytearray()

    def take(self) -> tuple[bytes | None, bytes | None]:
        """The bytes of a small body, or else the digest of a large one."""
        start, self._start = self._start, bytearray()
        return bytes(start) or None, self._large.digest()[:_DIGEST_BYTES] if self._large else None
