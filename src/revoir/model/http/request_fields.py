"""The fields of a request's body, whether it is a form, JSON, multipart or XML.

Stored digests of requests depend on what `matched_content` gives, so that must not change.
"""

import json
import re
from collections.abc import Callable
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

from revoir.model import limits
from revoir.model.http.headers import media_type
from revoir.model.text import unescape_html

PASSWORD_FIELD = re.compile(
    r".*(password|passwd|passphrase|passcode|pwd|cardnumber|ccnum|creditcard|onetimecode|securitycode).*"
    r"|(user|new|old)?(pass|pw)\d?|pin|t?otp|otpcode|mfacode|(card|cc)?(cvv|cvc|csc)\d?|ssn"
)
_CHANGES_WITH_SESSION = re.compile("secret|csrf|xsrf|authenticitytoken")
_XML_TEXT = re.compile(r"<(?:[\w.-]++:)?([\w.-]++)[^<>]*+>(?:<!\[CDATA\[(.{1,200}?)\]\]>|([^<]++))</")
_NOT_PLAIN = re.compile(r"[^a-z0-9]")


def plain_name(name: str) -> str:
    """`user[Pass_word]` and `password` are the same kind of field."""
    return _NOT_PLAIN.sub("", unquote(name[-100:]).lower().rstrip("]").rpartition("[")[2])


def matched_content(body: bytes, content_type: str) -> bytes:
    """What picks the answer: the body without passwords, a session's tokens and multipart boundaries."""
    fields = _parsed(body, content_type, lambda name, _: is_matched(name))
    return body if fields is None else ascii(fields).encode()


def is_matched(name: str) -> bool:
    """Other tokens, such as a list's cursor, do pick the answer."""
    plain = plain_name(name)
    return not (PASSWORD_FIELD.fullmatch(plain) or _CHANGES_WITH_SESSION.search(plain))


def text_fields(body: bytes, content_type: str) -> list[tuple[str, str]]:
    """Names and values, at any depth."""
    if body.lstrip().startswith(b"<"):
        elements = _XML_TEXT.findall(body[: limits.PARSED_REQUEST_BYTES].decode(errors="replace"))
        return [(name, literal or unescape_html(text)) for name, literal, text in elements]
    fields: list[tuple[str, str]] = []
    is_json = _is_json(body)

    def collect(name: str, value: object) -> bool:
        if isinstance(value, str) and not is_json:
            value = value.encode("latin-1")
        if isinstance(value, bytes):  # A page in an older encoding sends its forms in that.
            fields.extend((name, text) for text in {value.decode(errors="replace"), value.decode("latin-1")})
        elif isinstance(value, str):
            fields.append((name, value))
        return False

    _parsed(body, content_type, collect)
    return fields


def _is_json(body: bytes) -> bool:
    return body.lstrip()[:1] in (b"{", b"[")


def _parsed(body: bytes, content_type: str, keeps: Callable[[str, object], bool]) -> object:
    """None if the body has no fields, or is too large to read."""

    def json_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return {name: value for name, value in sorted(pairs, key=lambda pair: pair[0]) if keeps(name, value)}

    if len(body) > limits.PARSED_REQUEST_BYTES:
        return None
    kind = media_type(content_type)
    pairs: list[tuple[str, object]]
    if kind == "multipart/form-data":
        form = message_from_bytes(f"content-type: {content_type}\r\n\r\n".encode(errors="replace") + body)
        parts = form.walk()
        pairs = [(str(one.get_param("name", "", "content-disposition")), one.get_payload(decode=True)) for one in parts]
    elif _is_json(body):
        try:
            return json.loads(body, object_pairs_hook=json_fields)
        except (ValueError, RecursionError):
            return None
    elif b"=" in body and kind in ("", "application/x-www-form-urlencoded", "text/plain"):
        pairs = [*parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")]
    else:
        return None
    return [pair for pair in pairs if keeps(*pair)]
