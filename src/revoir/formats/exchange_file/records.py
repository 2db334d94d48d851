"""The manifest and the records of an exchange file, with the values that each field may take."""

from typing import Annotated

from msgspec import Meta, Struct

from revoir.model import limits
from revoir.model.values import Kind, Role, Via

MANIFEST = "revoir.json"
VERSION = 1
# A part is closed once it is this full. Larger ones would compress better, and be slower to pick one body from.
PART_BYTES = limits.MIB

_YEAR_1, _YEAR_9999 = -62_135_424_000_000_000, 253_402_128_000_000_000  # Two days inside, for any time zone.

Time = Annotated[int, Meta(ge=_YEAR_1, le=_YEAR_9999)]
Count = Annotated[int, Meta(ge=0, le=2**40)]
Pixels = Annotated[int, Meta(ge=-(2**31), le=2**31)]
Identifier = Annotated[bytes, Meta(min_length=1, max_length=64)]
Name = Annotated[str, Meta(max_length=255)]
Languages = Annotated[str, Meta(max_length=limits.HEADER_BYTES)]
MutedPlace = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
Headers = tuple[tuple[str, str], ...]


def records_part(number: int) -> str:
    return f"records/{number}"


def bodies_part(number: int) -> str:
    return f"bodies/{number}"


class Versioned(Struct):
    """All that a later version's manifest is sure to have."""

    version: Annotated[int, Meta(ge=1)]


class Encryption(Struct):
    salt: Annotated[bytes, Meta(min_length=16, max_length=16)]
    check: bytes


class Manifest(Versioned):
    encryption: Encryption | None = None


class BodyAt(Struct, frozen=True):
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    size: Annotated[int, Meta(ge=0, le=limits.BODY_BYTES)]
    part: Count
    offset: Annotated[int, Meta(ge=0, le=PART_BYTES)]


class VisitRecord(Struct, tag="visit"):
    uid: Identifier
    url: str
    started: Time
    via: Via
    person: Name
    machine: Name
    revision: Count
    title: str
    dwell_ms: Count
    window: tuple[Pixels, Pixels, Pixels, Pixels] | None
    led_by: Identifier | None
    environment: tuple[Name, Languages, Name] | None = None


class ExchangeRecord(Struct, tag="exchange"):
    """With a role it belongs to the visit before it, and without one to no visit."""

    role: Role | None
    url: str
    method: Name
    seen: Time
    kind: Kind
    status: Annotated[int, Meta(ge=0, le=999)] | None
    error: str | None
    request_digest: Identifier | None
    request_headers: Headers
    headers: Headers
    body: BodyAt | None
    cause: str | None = None  # The code of which `error` is the sentence.
    redacted: bool = False


class RenderingRecord(Struct, tag="rendering"):
    taken: Time
    body: BodyAt
    thumbnail: BodyAt | None
    until: Time | None = None


class DroppedTextRecord(Struct, tag="dropped_text"):
    seen: Time
    body: BodyAt


class MarksRecord(Struct, tag="marks"):
    url: str
    pinned: bool
    tags: tuple[str, ...]
    note: str
    note_changed: Time
    mutes: tuple[tuple[MutedPlace, bool], ...] = ()  # With whether each is for the whole site.


class EndRecord(Struct, tag="end"):
    """Without it, a file that had lost its last parts would pass for whole."""


Record = VisitRecord | ExchangeRecord | RenderingRecord | DroppedTextRecord | MarksRecord | EndRecord
