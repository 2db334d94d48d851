"""A content security policy may allow an inline script by its hash. A redacted script needs its new one to run."""

import base64
import hashlib
import re

from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, header

_ALGORITHMS = ("sha256", "sha384", "sha512")
_SCRIPT = re.compile(rb"<script\b[^<>]*+>((?:[^<]++|<(?!/script))*+)", re.IGNORECASE)
_HASH = re.compile(r"sha(?:256|384|512)-[\w+/=]+")


def changed(before: bytes, after: bytes, headers: Headers) -> dict[str, str]:
    """The new hash for each old one, if the document has a policy that uses hashes."""
    if "'sha" not in (header(headers, "content-security-policy") or "") and not re.search(rb"sha\d{3}-", before):
        return {}
    pairs = zip(_SCRIPT.findall(before), _SCRIPT.findall(after), strict=False)
    return {_hash(name, old): _hash(name, new) for old, new in pairs if old != new for name in _ALGORITHMS}


def renewed(hashes: dict[str, str], headers: Headers, body: Body) -> tuple[Headers, Body]:
    """The policy is in a header or in a `<meta>`."""
    if not hashes:
        return headers, body

    def renew(text: str) -> str:
        return _HASH.sub(lambda found: hashes.get(found[0], found[0]), text)

    document = Body()
    for chunk in body.chunks():
        document.write(renew(chunk.decode("latin-1")).encode("latin-1"))
    return tuple((name, renew(value)) for name, value in headers), document


def _hash(algorithm: str, script: bytes) -> str:
    digest = hashlib.new(algorithm, script.replace(b"\r\n", b"\n")).digest()
    return f"{algorithm}-{base64.b64encode(digest).decode()}"
