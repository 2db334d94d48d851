"""Choosing among answers to one URL that depend on the request's headers.

The latest answer wins unless an earlier one fits the request better. Nothing is ever ruled out: a poor fit is
returned when there is no other, and said to be inexact.
"""

from collections.abc import Iterable

from revoir.model.http.headers import Headers, header
from revoir.model.moments import HOUR
from revoir.model.stored import StoredExchange

_ONLY_RANK = ("user-agent", "cookie", "authorization")
_NEVER_MATTER = ("accept-encoding", "range", "*", "")


def best_variant(asked: Headers, latest_first: Iterable[StoredExchange]) -> tuple[StoredExchange, bool] | None:
    """The answer, and whether it fits. A request with no headers, as from `revoir cat`, takes the latest."""
    candidates: list[StoredExchange] = []
    for candidate in latest_first:
        if not candidates and (not asked or _fits_fully(asked, candidate)):
            return candidate, True
        candidates.append(candidate)
    if not candidates:
        return None
    wanted = _wanted_types(asked, candidates)

    def misfits(candidate: StoredExchange) -> int:
        return _vary_misfits(asked, candidate) + (bool(wanted) and candidate.media_type not in wanted)

    fewest = min(map(misfits, candidates))
    fitting = [candidate for candidate in candidates if misfits(candidate) == fewest]
    return min(fitting, key=lambda candidate: _rank(asked, candidate, fitting[0].seen)), not fewest


def _value(headers: Headers, name: str) -> str:
    return "".join((header(headers, name) or "").lower().split())


def _varies_by(candidate: StoredExchange) -> list[str]:
    return [name for name in _value(candidate.headers, "vary").split(",") if name not in _NEVER_MATTER]


def _differs(asked: Headers, candidate: StoredExchange, name: str) -> bool:
    return _value(asked, name) != _value(candidate.request_headers, name)


def _fits_fully(asked: Headers, candidate: StoredExchange) -> bool:
    names = ("accept", "accept-language", *_ONLY_RANK, *_varies_by(candidate))
    return not any(_differs(asked, candidate, name) for name in names)


def _language(headers: Headers) -> str:
    return _value(headers, "accept-language").split(",")[0].split(";")[0]


def _vary_misfits(asked: Headers, candidate: StoredExchange) -> int:
    # Browsers spell Accept and Accept-Language differently, so those two are compared by meaning.
    varies = _varies_by(candidate)
    misfits = sum(
        _differs(asked, candidate, name) for name in varies if name not in (*_ONLY_RANK, "accept", "accept-language")
    )
    ours, theirs = _language(asked), _language(candidate.request_headers)
    if ours != theirs and ("accept-language" in varies or (ours and theirs)):
        misfits += 1 if ours.split("-")[0] == theirs.split("-")[0] else 2
    return misfits


def _wanted_types(asked: Headers, candidates: list[StoredExchange]) -> set[str]:
    """The type that this Accept header got before; else the stored types that it names."""
    answered = [candidate for candidate in candidates if candidate.status == 200]
    others = {candidate.media_type for candidate in candidates if candidate.status != 200}
    for candidate in answered:
        if not _differs(asked, candidate, "accept"):
            return {candidate.media_type} | others
    named = {item.split(";")[0] for item in _value(asked, "accept").split(",")}
    wanted = named & {candidate.media_type for candidate in answered}
    return wanted | others if wanted else wanted


def _rank(asked: Headers, candidate: StoredExchange, latest: int) -> tuple[int, bool, int]:
    """Without Vary, another browser or sign-in counts only among answers of the same hour: pages also change."""
    varies = _varies_by(candidate)
    different = [name for name in _ONLY_RANK if _differs(asked, candidate, name)]
    declared = sum(name in varies and bool(_value(asked, name)) for name in different)
    undeclared = sum(bool(_value(asked, name) and _value(candidate.request_headers, name)) for name in different)
    return declared, latest - candidate.seen > HOUR, undeclared
