"""The answer to a sign-in hands out a token, whatever the site calls it."""

import re
from collections.abc import Iterator

from revoir.model.redaction.detection.escapes import unescaped
from revoir.model.redaction.detection.findings import SecretKind, SecretSpan
from revoir.model.redaction.detection.names import is_handed_out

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


def unnamed_tokens(data: bytes, *, answers_password: bool) -> Iterator[SecretSpan]:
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
