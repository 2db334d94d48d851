"""What the rule pages remember between requests. It quotes pages, so it is held in memory alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from revoir.consistency.findings import Findings
from revoir.consistency.pages.document import Document
from revoir.consistency.pages.sources import Pages, is_url
from revoir.consistency.watching.watched import refuse_files
from revoir.model.moments import now

if TYPE_CHECKING:
    from revoir.consistency.discovery import Candidate

_LIVE_MICROSECONDS = 60_000_000
_Value = TypeVar("_Value")
_Held = dict[str, tuple[int, _Value]]  # By URL, with the time of the fetch.


@dataclass(frozen=True)
class Discovery:
    site: str
    is_stored: bool
    message: str
    candidates: list["Candidate"]


@dataclass
class RuleMemory:
    findings: dict[str, Findings] = field(default_factory=dict)  # Of each rule's last check, by its key.
    discovery: Discovery | None = None
    documents: _Held[Document] = field(default_factory=dict)
    patterns: _Held[list[str]] = field(default_factory=dict)


class PreviewPages:
    """The pages of one request. `again` reuses what was fetched in the last minute, so that typing spares the site."""

    def __init__(self, pages: Pages, memory: RuleMemory, *, again: bool) -> None:
        self.source, self._memory = pages, memory
        self._loaded: dict[str, Document] = {}
        if pages.moment is None:
            oldest = now() - _LIVE_MICROSECONDS * again
            memory.documents, memory.patterns = _after(oldest, memory.documents), _after(oldest, memory.patterns)

    def load(self, page: str) -> Document:
        if page not in self._loaded:  # A copy, since marking changes its tree.
            self._loaded[page] = replace(self._held(self._memory.documents, page, self.source.load))
        return self._loaded[page]

    def expand(self, pattern: str) -> list[str]:
        return self._held(self._memory.patterns, pattern, self.source.expand)

    def _held(self, held: _Held[_Value], name: str, read: Callable[[str], _Value]) -> _Value:
        if self.source.moment:
            refuse_files(name)
        if self.source.moment or not is_url(name):
            return read(name)
        if name not in held:
            value = read(name)
            held[name] = now(), value
        return held[name][1]


def _after(time: int, held: _Held[_Value]) -> _Held[_Value]:
    return {name: entry for name, entry in held.copy().items() if entry[0] > time}
