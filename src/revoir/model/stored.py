"""What the archive gives back. Times are microseconds since 1970, in UTC."""

from dataclasses import dataclass

from revoir.model.gaps import Gap, is_only_doubt, is_withheld, lacks_content
from revoir.model.http.headers import Headers, header, media_type
from revoir.model.http.purposes import REDIRECTS
from revoir.model.outcomes import Outcome
from revoir.model.values import Kind, Role, Via, Window


@dataclass(frozen=True, slots=True)
class StoredBody:
    id: int
    sha256: bytes
    size: int


@dataclass(frozen=True, slots=True)
class StoredExchange:
    id: int
    url: str
    method: str
    seen: int
    published: int
    kind: Kind
    status: int | None
    error: Gap | None
    request_digest: bytes | None
    request_headers: Headers
    headers: Headers
    body: StoredBody | None
    redacted: bool = False

    @property
    def content_type(self) -> str | None:
        return header(self.headers, "content-type")

    @property
    def media_type(self) -> str:
        return media_type(self.content_type)

    @property
    def is_redirect(self) -> bool:
        return self.status in REDIRECTS and header(self.headers, "location") is not None

    @property
    def problem(self) -> str | None:
        return problem(self.status, self.error)

    @property
    def is_usable(self) -> bool:
        return is_usable(self.status, self.error)


def problem(status: int | None, error: Gap | None) -> str | None:
    """Why an exchange is not valid, or None if it is."""
    return str(error) if error else f"HTTP {status}" if status is not None and status >= 400 else None


def is_usable(status: int | None, error: Gap | None) -> bool:
    """Whether an exchange is a success and all there, if perhaps in other bytes."""
    return not problem(status, error if lacks_content(error) else None)


def visible_problem(status: int | None, error: Gap | None) -> str | None:
    """For whoever looks at a rendering, which needs no source and no frame's document."""
    return problem(status, None if is_withheld(error) else error)


def failure_cause(outcome: Outcome, status: int | None, error: Gap | None) -> str:
    """Why a visit with this source is no copy of its page."""
    if outcome is Outcome.CUT:
        return str(error) if is_only_doubt(error) else f"{outcome.sentence}: {error}"
    is_from_source = outcome in (Outcome.HTTP_ERROR, Outcome.NO_ANSWER)
    return (is_from_source and problem(status, error)) or outcome.sentence


@dataclass(frozen=True, slots=True)
class Component:
    exchange: StoredExchange
    role: Role


@dataclass(frozen=True, slots=True)
class Page:
    """One row of the list. `title` and `thumbnail_id` (a body) are the latest copy's; `problem`, the latest visit's."""

    id: int
    url: str
    title: str
    visits: int
    versions: int
    first_visit: int
    last_visit: int
    dwell_seconds: float
    logical_size: int
    physical_size: int
    problem: str | None
    thumbnail_id: int | None

    @property
    def has_content(self) -> bool:
        return self.versions > 0 or self.problem is not None


@dataclass(frozen=True, slots=True)
class Version:
    id: int
    digest: bytes
    first_visit: int
    last_visit: int
    visits: int


@dataclass(frozen=True, slots=True)
class StoredVisit:
    id: int
    uid: bytes
    page_id: int
    version_id: int | None
    url: str
    title: str
    started: int
    dwell_seconds: float
    window: Window | None
    led_by: int | None
    via: Via
    outcome: Outcome

    @property
    def is_copy(self) -> bool:
        """Whether it showed the page, and not an error or a wall in its place."""
        return self.version_id is not None


@dataclass(frozen=True, slots=True)
class StoredRendering:
    """`body` is UTF-8 HTML; `thumbnail_id` names a JPEG body. `until` is as in `Rendering`."""

    id: int
    visit_id: int
    taken: int
    body: StoredBody
    thumbnail_id: int | None
    until: int | None = None


@dataclass(frozen=True, slots=True)
class LaterRendering(StoredRendering):
    """Made at `taken` from the visit's stored bytes. Nobody saw it. With a `shortfall`, the source is shown instead."""

    shortfall: str | None = None
    unanswered: int = 0  # Requests for scripts and data.
    has_borrowed_data: bool = False


@dataclass(frozen=True, slots=True)
class Memento:
    """A URL at one time: a visit or one of its states, or else an exchange that is not the source of one."""

    time: int
    url: str
    status: int
    size: int | None
    visit_id: int | None
    version_id: int | None
    title: str
