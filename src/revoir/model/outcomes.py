"""What came of a visit: the page, or something in its place.

A page's versions are its visits of the best rank that it has. So a login form is no version of a page that has ever
shown anything else, while a page that is always a login form is an ordinary page. A failure is never a version.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Self
from urllib.parse import unquote, urlsplit

_FAILED = 4
_SIGN_IN_PATH = re.compile(
    r"[/:](?:(?:wp-|user|service)?log[-_]?(?:in|on)|sign[-_]?(?:in|on)|sso|authorize|sessions?/new)"
    r"(?:\.\w{2,5})?(?:/(?:identifier|password))?/?(?:;.*)?$",
    re.IGNORECASE,
)


class Outcome(StrEnum):
    rank: int
    sentence: str

    def __new__(cls, code: str, rank: int = 0, sentence: str = "") -> Self:
        outcome = str.__new__(cls, code)
        outcome._value_, outcome.rank, outcome.sentence = code, rank, sentence
        return outcome

    GOOD = "good", 0, "the page"
    CUT = "cut", 1, "possibly cut short"
    SIGN_IN = "sign-in", 2, "a sign-in form"
    BLANK = "blank", 3, "a blank page"
    ERROR_PAGE = "error-page", 3, "an error page"
    CHALLENGE = "challenge", _FAILED, "a check for robots"
    EMPTY = "empty", _FAILED, "an empty answer"
    HTTP_ERROR = "http-error", _FAILED, "an error status"
    NO_ANSWER = "no-answer", 5, "no answer"
    NO_SOURCE = "no-source", 6, "nothing had arrived"


def versioned(present: Collection[Outcome]) -> set[Outcome]:
    """Of the outcomes that a page's visits have, those that make versions."""
    best = min((outcome.rank for outcome in present), default=_FAILED)
    return {outcome for outcome in present if outcome.rank == best < _FAILED}


def is_sign_in_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return any(_SIGN_IN_PATH.search(unquote(path)) for path in (parts.path, parts.fragment.partition("?")[0]))


PAGE_SECONDS = 45  # The wait for one page that is being saved, unless another is given.
LONGEST_PAGE_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Saved:
    """`problem` says why the page was not recorded; `remark`, what is odd about one that was."""

    url: str
    problem: str | None = None
    remark: str | None = None
    has_failed: bool = False  # The site's error is recorded, and an earlier copy opens in its place.
