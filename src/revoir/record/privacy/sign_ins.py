"""Which requests may hold a password that their digest cannot leave out, and so would let be guessed.

A script may send a password under any name, or hashed. A long one that was typed is found by its value and replaced.
For the rest, only the names of the request's fields are digested.
"""

import re
from collections.abc import Iterable

from revoir.model import limits
from revoir.model.http.headers import header
from revoir.model.http.request_fields import is_matched, plain_name, text_fields
from revoir.model.redaction import learning
from revoir.model.redaction.detection.randomness import is_unusual_password
from revoir.model.redaction.known import KnownValues
from revoir.model.values import Exchange, Request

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


class SentForm:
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


def _is_ordinary(name: str, value: str) -> bool:
    """Many sites renew their session's cookie with every answer, so that alone tells no sign-in."""
    if plain_name(name) == "query":  # GraphQL signs in by a mutation.
        return "mutation" not in value
    return bool(_ORDINARY.fullmatch(plain_name(name)))


def _is_account(name: str) -> bool:
    return bool(_ACCOUNT.fullmatch(plain_name(name)))
