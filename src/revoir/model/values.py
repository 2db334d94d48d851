"""What every source of recording yields, with what another tool's record says beyond that.

Times are microseconds since 1970, in UTC.
"""

import hashlib
import os
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers

REDACTED_FIELD = ("Revoir-Redacted", "true")  # Secrets in the payload were replaced by stand-ins.
GAP_FIELD = "Revoir-Gap"  # The code of a body that the browser withheld, or for which it gave a substitute.
CRAWL_FIELD = ("Revoir-Via", "crawl")  # Marks the WARC records of a page that nobody visited.
RENDERING_URN = "urn:rendering:"  # Before the URL of its page.
ROUTE_FIELD = "Revoir-Route"  # The address of a record's page if that has a `#route`, which no request has; or "none".
UNTIL_FIELD = "Revoir-Shown-Until"  # Of a rendering that left the screen some time before the next.
ORIGINAL_ABSENT = Gap(Cause.ORIGINAL_ABSENT)

GAP_MARK = "\t"  # No line of a page's own begins with white space.


def name_of(*parts: str | int) -> int:
    """A short stand-in, so that no URL is stored a second time. Pass URLs without their secrets."""
    return int.from_bytes(hashlib.sha256(ascii(parts).encode()).digest()[:8], signed=True)


@dataclass(frozen=True, slots=True)
class Payload:
    """The ways in which a revisit can name a body: by a record's id, by URL and second, or by digest."""

    record: int | None = None
    place: int | None = None
    algorithm: str | None = None
    digest: int | None = None


@dataclass(frozen=True, slots=True)
class Capture:
    """`payload` names the exchange's own body; for a revisit, the one that it repeats. Integers are `name_of`s."""

    record: int
    url: int
    payload: Payload
    is_revisit: bool = False
    page: int | None = None
    referrer: int | None = None
    redirects_to: int | None = None
    is_crawl: bool = False


class Kind(StrEnum):
    """What an exchange was for."""

    DOCUMENT = "document"
    FRAME = "frame"
    STYLE = "style"
    SCRIPT = "script"
    IMAGE = "image"
    FONT = "font"
    MEDIA = "media"
    API = "api"
    SOCKET = "socket"  # A part of a WebSocket, as in `http/socket_log.py`.
    BEACON = "beacon"
    ICON = "icon"
    OTHER = "other"


class Role(StrEnum):
    """How an exchange belongs to a visit. The source and the components make up the version."""

    SOURCE = "source"
    COMPONENT = "component"
    EXTRA = "extra"  # Redirects on the way in, beacons, polling, and all that came after the page settled.


class Via(StrEnum):
    """How a visit reached the archive."""

    BROWSER = "browser"
    EXTENSION = "extension"
    SAVE = "save"
    PROXY = "proxy"
    IMPORT = "import"
    HISTORY = "history"
    BOOKMARK = "bookmark"
    CRAWL = "crawl"  # Fetched by a crawl or a rule check. It dates a version, and is never counted as a visit.

    @property
    def is_visit(self) -> bool:
        return self is not Via.CRAWL

    @property
    def is_watched(self) -> bool:
        """Whether Revoir sees a person look at the page."""
        return self in (Via.BROWSER, Via.EXTENSION)

    @property
    def brings_content(self) -> bool:
        return self not in (Via.HISTORY, Via.BOOKMARK)


@dataclass(frozen=True, slots=True)
class Request:
    """A request as the client made it, secrets included."""

    url: str
    method: str = "GET"
    headers: Headers = ()
    body: bytes | None = None


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request and its answer. A gap has an `error` that gives its cause; it may also have part of a body.

    The privacy filter turns the request's body into `request_digest`. `seen` is when the request began.
    `body` has no Content-Encoding. With status 304 the archive supplies its own copy of the body, and uses `body`
    only if it has none.
    """

    request: Request
    seen: int
    kind: Kind
    status: int | None = None
    headers: Headers = ()
    body: Body | None = None
    error: Gap | None = None
    request_digest: bytes | None = None
    capture: Capture | None = None  # Only from another tool's file.
    redacted: bool = False  # Whether secrets in the body were replaced by stand-ins.


@dataclass(frozen=True, slots=True)
class Window:
    """The browser window's place on the screen, in CSS pixels."""

    left: int
    top: int
    width: int
    height: int


class Environment(NamedTuple):
    """What a page's scripts and styles could learn of the browser, as in `("dark", "de-CH,de", "Europe/Zurich")`."""

    color_scheme: str
    languages: str
    time_zone: str


@dataclass(frozen=True, slots=True)
class Provenance:
    """Who made a visit, and on which machine."""

    person: str
    machine: str


def new_uid() -> bytes:
    return os.urandom(16)


@dataclass(frozen=True, slots=True)
class Visit:
    """One viewing. Record it again, with the same `uid`, to update its title, dwell time and surroundings.

    `continues` names an earlier visit to the same loaded document (a single-page route, or a return through the
    back-forward cache), whose source and components this visit shares.
    """

    url: str
    started: int
    via: Via
    title: str = ""
    dwell_seconds: float = 0
    window: Window | None = None
    led_by: bytes | None = None
    continues: bytes | None = None
    provenance: Provenance | None = None
    uid: bytes = field(default_factory=new_uid)
    environment: Environment | None = None

    @property
    def dwell_ms(self) -> int:
        return round(self.dwell_seconds * 1000)


@dataclass(frozen=True, slots=True)
class Rendering:
    """One state of a visit: the DOM as seen, in one HTML document with its frames inside.

    It was on the screen from `taken` to `until`, or else to the next state. It takes the place of the visit's state of
    the same time, and of the one that was taken at `replaces`. The thumbnail is a JPEG.
    docs/reference/formats.md has the format.
    """

    html: str
    taken: int
    thumbnail: bytes | None = None
    replaces: int | None = None
    until: int | None = None


@dataclass(frozen=True, slots=True)
class RenderingEnd:
    """The state that was `taken` then left the screen at `until`, some time before the next one."""

    taken: int
    until: int


@dataclass(frozen=True, slots=True)
class DroppedText:
    """Text that the user saw and the page then removed, one block to a line. A marked line says what is missing."""

    text: str
    seen: int

    @property
    def lines(self) -> list[str]:
        return [line for line in self.text.splitlines() if not line.startswith(GAP_MARK)]

    @property
    def gaps(self) -> list[str]:
        return [line.strip() for line in self.text.splitlines() if line.startswith(GAP_MARK)]
