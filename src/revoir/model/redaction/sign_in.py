"""The answer to a sign-in hands out a token, whatever the site calls it."""

import re
from collections.abc import Iterator

from revoir.model.redaction.escapes import unescaped
from revoir.model.redaction.findings import SecretKind, Span
from revoir.model.redaction.names import is_handed_out

_WHOLE_ANSWER = re.compile(rb'\s*+"?(?:Bearer )?([\w+/=.~|:-]{20,2000}+)"?\s*+')
_JSON_START = re.compile(rb'\s*+[{\[]\s*+["{\[]')
_JSON_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.DOTALL)


def unnamed_tokens(data: bytes, *, answers_password: bool) -> Iterator[Span]:
    if whole := _WHOLE_ANSWER.fullmatch(data):
        if is_handed_out("", value := whole[1].decode()):
            yield Span(*whole.span(1), SecretKind.TOKEN, value)
    elif answers_password and _JSON_START.match(data):
        name = ""
        for string in _JSON_STRING.finditer(data):
            text = string[1].decode(errors="replace")
            if string[2]:
                name = text
            elif is_handed_out(name, value := unescaped(text)):
                yield Span(*string.span(1), SecretKind.TOKEN, value, name[:50])
