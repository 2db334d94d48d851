"""What another tool's record says of an exchange, beyond the exchange itself."""

import hashlib
from dataclasses import dataclass

from revoir.model.gaps import Cause, Gap

REDACTED_FIELD = ("Revoir-Redacted", "true")  # Secrets in the payload were replaced by stand-ins.
CRAWL_FIELD = ("Revoir-Via", "crawl")  # Marks the WARC records of a page that nobody visited.
RENDERING_URN = "urn:rendering:"  # Before the URL of its page.
ROUTE_FIELD = "Revoir-Route"  # The address of a record's page if that has a `#route`, which no request has; or "none".
UNTIL_FIELD = "Revoir-Shown-Until"  # Of a rendering that left the screen some time before the next.
ORIGINAL_ABSENT = Gap(Cause.ORIGINAL_ABSENT)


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
