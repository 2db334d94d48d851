"""The manager's addresses. docs/reference/http.md lists them."""

from dataclasses import dataclass
from urllib.parse import quote

from revoir.model.moments import Clock, exact_stamp
from revoir.model.stored import LaterRendering, StoredRendering
from revoir.model.values import Kind

ID = r"\d{1,18}"
SCOPE = r"{scope:\d{1,18}|at-\d{14,20}}"
SOURCE = "source"
LATER = "later"


def name_of(rendering: StoredRendering | None) -> int | str:
    """What is `shown` of a visit."""
    return LATER if isinstance(rendering, LaterRendering) else rendering.id if rendering else SOURCE


def visit(visit_id: int, shown: int | str | None = None) -> str:
    """`shown` is a rendering's id, LATER or SOURCE; by default, the last rendering."""
    if shown is None:
        return f"/visits/{visit_id}"
    return f"/visits/{visit_id}/{shown if shown in (SOURCE, LATER) else f'renderings/{shown}'}"


def at_moment(moment: str, url: str) -> str:
    return f"/web/{moment}/{url.replace('#', '%23')}"


def under_web(clock: str | None, when: str | None, url: str) -> str:
    """With no clock, the setting's counts. With no `when`, it is the TimeGate."""
    steps = "".join(f"{quote(step, safe='/*:')}/" for step in (clock, when) if step)
    return f"/web/{steps}{url.replace('#', '%23')}"


def when_seen(time: int, url: str, flag: str = "") -> str:
    """The exchange seen at this very time, whichever clock the settings choose."""
    return under_web(Clock.SEEN, exact_stamp(time) + flag, url)


def with_url(address: str, url: str) -> str:
    """A URL travels as a query value, which no browser normalises."""
    return f"{address}{'&' if '?' in address else '?'}url={quote(url, safe=':/')}"


def component(scope: str, url: str, kind: Kind) -> str:
    return with_url(f"/replay/{scope}/{kind}", url)


def pdf(exchange_id: int) -> str:
    return f"/replay/pdf/{exchange_id}"


def videos(scope: str) -> str:
    return f"/replay/{scope}/videos"


def document(scope: str, shown: int | str) -> str:
    return f"/replay/{scope}/page?shown={shown}"


@dataclass(frozen=True, slots=True)
class ReplayAddresses:
    """For the document at `own`, or the frame nested in it at the positions in `frames`."""

    scope: str
    own: str
    frames: tuple[int, ...] = ()

    def component(self, url: str, kind: Kind) -> str:
        return component(self.scope, url, kind)

    def link(self, url: str) -> str:
        return with_url(f"/replay/{self.scope}/link", url)

    def frame(self, position: int) -> str:
        return f"{self.own}&frame={'.'.join(map(str, (*self.frames, position)))}"
