"""Why an exchange lacks some or all of its answer.

A cause is stored as its code. So a released code never changes, while its sentence may be reworded at any time.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from revoir.model.errors import BadInputError, LimitError

_UPSTREAM = "upstream:"
_CANCELLED_IN = ("net::ERR_ABORTED", "NS_BINDING_ABORTED")  # Chromium, Firefox.


class Cause(StrEnum):
    sentence: str

    def __new__(cls, code: str, sentence: str = "") -> Self:
        cause = str.__new__(cls, code)
        cause._value_, cause.sentence = code, sentence
        return cause

    # The client or the page gave up.
    CANCELLED = "cancelled", "{detail}"
    CLIENT_LEFT = "client-left", "aborted by the client"
    CLIENT_STOPPED_SENDING = "client-stopped-sending", "aborted: the client stopped sending the request's body"
    CLIENT_STOPPED_READING = "client-stopped-reading", "aborted: the client stopped reading the answer"
    PROXY_STOPPED = "proxy-stopped", "aborted: Revoir was stopped"
    PAGE_LEFT = "page-left", "the page was left before it ended"
    PAGE_CLOSED = "page-closed", "it was still loading when the page was closed"
    DOWNLOAD_CANCELLED = "download-cancelled", "the download was cancelled"
    BAD_REQUEST_BODY = "bad-request-body", "the request's body is broken or incomplete"

    # The network or the origin failed.
    NETWORK = "network", "{detail}"
    REQUEST_FAILED = "request-failed", "the request failed"
    NO_ANSWER = "no-answer", "the origin did not answer"
    TIMED_OUT = "timed-out", "{peer} did not answer in time"
    BAD_CERTIFICATE = "bad-certificate", "{peer} has a certificate that cannot be trusted: {detail}"
    TLS_FAILED = "tls-failed", "TLS with {peer} failed: {detail}"
    NAME_NOT_FOUND = "name-not-found", "the name of {peer} was not found"
    REFUSED = "refused", "{peer} refused the connection"
    BROKE_OFF = "broke-off", "{peer} broke off its answer"
    POSSIBLY_CUT = "possibly-cut", "possibly cut short: it had no length, and TLS ended with no closing alert"
    HEADERS_TOO_LARGE = "headers-too-large", "{peer} sent headers that are too large"
    NOT_HTTP = "not-http", "{peer} sent an answer that is not valid HTTP"
    CONNECTION_FAILED = "connection-failed", "the connection to {peer} failed: {detail}"
    CLOSED = "closed", "{peer} closed the connection without an answer"
    UPLOAD_STALLED = "upload-stalled", "the origin stopped taking the request's body"
    STRAY_STATUS = "stray-status", "the origin sent status {detail}, which does not answer the request"
    PROXY_LOGIN = "proxy-login", "the upstream proxy, or the origin, asked for a proxy login"
    TRANSFER_CODING = "transfer-coding", "the origin used a transfer coding other than chunked"
    TUNNEL_REFUSED = "tunnel-refused", "the upstream proxy refused the tunnel with status {detail}"

    # The body cannot be decoded.
    UNKNOWN_ENCODING = "unknown-encoding", "the content encoding {detail} is not supported"
    BAD_ENCODING = "bad-encoding", "the body is not valid {detail}"
    ENCODING_CUT = "encoding-cut", "the body's {detail} stream is cut short"
    BAD_CHUNKS = "bad-chunks", "the body's chunks are cut short or corrupt"
    CHUNKS_CUT = "chunks-cut", "the body's chunks are cut short"
    ENCODED_RANGE = "encoded-range", "not kept: a range of an encoded body cannot be decoded"

    # The browser did not hand it over.
    MISSED = "missed", "it loaded before recording began or out of its sight, and the browser gave no copy"
    NOT_HELD = "not-held", "the browser did not keep the body"
    CLOSED_FIRST = "closed-first", "the page closed first"
    ONLY_DECODED = "only-decoded", "the browser kept only decoded text"
    REENCODED = "reencoded", "the browser kept only decoded text, so these may not be the bytes that were sent"
    NOT_GIVEN = (
        "not-given",
        "the browser gives the extension no copy of it unless “Record everything” is on",
    )
    REWRITTEN = "rewritten", "the browser wrote this style sheet anew, so these are not the bytes that were sent"
    REFETCHED = "refetched", "it was fetched again, because the browser would not hand over the copy that the page had"
    FETCHED_LATER = "fetched-later", "it was fetched later, because the visit never loaded it"
    ABANDONED = "abandoned", "HTTP {detail}, and the browser may not have read all of it"
    IN_PIECES = "in-pieces", "the browser's player fetches it in pieces"
    OVER_BROWSER_LIMIT = "over-browser-limit", "the body is over the {detail} that the browser keeps"
    DOWNLOAD_NOT_GIVEN = "download-not-given", "the browser did not give the extension the file that it downloaded"
    DOWNLOAD_NOT_FOUND = "download-not-found", "the browser did not say where it saved the download"
    DOWNLOAD_UNREADABLE = "download-unreadable", "the downloaded file could not be read: {detail}"
    NO_EARLIER_COPY = "no-earlier-copy", "not modified, and the archive has no earlier copy"

    # Revoir did not keep it.
    STILL_OPEN = "still-open", "it had not ended when this was stored"
    PAUSED = "paused", "the rest was not kept: recording was paused"
    STALLED = "stalled", "the rest was not kept: it stalled, and was left to Firefox in case its connection broke"
    RECORDING_STOPPED = "recording-stopped", "recording stopped before it ended"
    DOWNLOAD_UNFINISHED = "download-unfinished", "recording stopped before the download ended"
    OVER_BODY_LIMIT = "over-body-limit", "not kept: the body is over the limit of {detail}"
    OVER_MEDIA_LIMIT = "over-media-limit", "not kept: over {detail} of audio and video in one visit"
    OVER_STREAM_LIMIT = "over-stream-limit", "not kept: over the limit of {detail}"
    TOO_MANY_ENCODINGS = "too-many-encodings", "not kept: the body has more than {detail} content encodings"
    EXPANDS_TOO_FAR = "expands-too-far", "not kept: the body expands past {detail} times its size"
    OVER_QUOTA = "over-quota", "not kept: larger than the quota"
    DISK_FULL = "disk-full", "not kept: no room on the disk"
    DECODING_BEHIND = "decoding-behind", "not kept: decoding could not keep up"
    HOLDS_TOKENS = "holds-tokens", "not kept: the answer holds sign-in tokens"
    FAULT = "fault", "not kept: a fault in Revoir"
    SYSTEM_ERROR = "system-error", "not kept: {detail}"

    # The archive has lost it.
    DAMAGED_BODY = "damaged-body", "its stored body is damaged"
    DAMAGED_HEADERS = "damaged-headers", "its stored headers are damaged"

    # An imported file lacks it.
    ORIGINAL_ABSENT = "original-absent", "a revisit whose original has not been imported"
    CUT_BY_OTHER_TOOL = "cut-by-other-tool", "cut short by the other tool ({detail})"
    DIGEST_DIFFERS = "digest-differs", "possibly altered: it does not match the digest that its file gives"
    SEGMENTED = "segmented", "only the first segment of a segmented record is read"
    FILE_HOLDS_PART = "file-holds-part", "the file holds {detail} bytes"
    FILE_HOLDS_NOTHING = "file-holds-nothing", "the other tool recorded no answer"
    HAR_NO_ANSWER = "har-no-answer", "the request got no answer"
    HAR_NO_BODY = "har-no-body", "the HAR file does not hold the body"
    HAR_HOLDS_START = "har-holds-start", "the HAR file holds only the start of the body"
    OTHER = "other", "{detail}"


SUBSTITUTES = (Cause.REWRITTEN, Cause.REFETCHED, Cause.FETCHED_LATER)  # The best that could be had.
WHOLE_IN_OTHER_BYTES = (Cause.REENCODED, *SUBSTITUTES, Cause.DIGEST_DIFFERS)
WITHHELD = (Cause.NOT_GIVEN, Cause.MISSED)
_ABORTS = {
    Cause.CANCELLED,
    Cause.CLIENT_LEFT,
    Cause.CLIENT_STOPPED_SENDING,
    Cause.CLIENT_STOPPED_READING,
    Cause.PROXY_STOPPED,
}


@dataclass(frozen=True, slots=True)
class Gap:
    """`detail` is a figure, or what another program said. As a string, a gap is its sentence."""

    cause: Cause
    detail: str = ""
    at_upstream_proxy: bool = False

    def __str__(self) -> str:
        peer = "the upstream proxy" if self.at_upstream_proxy else "the origin"
        return self.cause.sentence.format(detail=self.detail, peer=peer)

    @property
    def code(self) -> str:
        """As it is stored: `timed-out`, `upstream:refused`, `network net::ERR_FAILED`."""
        return f"{_UPSTREAM * self.at_upstream_proxy}{self.cause} {self.detail}".rstrip()

    @classmethod
    def from_code(cls, code: str) -> Self:
        name, _, detail = code.partition(" ")
        try:
            return cls(Cause(name.removeprefix(_UPSTREAM)), detail, name.startswith(_UPSTREAM))
        except ValueError:  # From a later Revoir's exchange file.
            return cls(Cause.OTHER, code)

    @classmethod
    def from_browser(cls, error: str) -> Self:
        """A browser's own name for a failed request."""
        return cls(Cause.CANCELLED if error.partition(" ")[0] in _CANCELLED_IN else Cause.NETWORK, error)


@dataclass(frozen=True, slots=True, order=True)
class ShownGap:
    """Where the viewer or the replay window departs from what was seen, in words for the user."""

    label: str
    url: str
    cause: str

    @classmethod
    def of_substitute(cls, url: str, gap: Gap | None) -> Self | None:
        return cls(gap.cause.value, url, str(gap)) if gap and gap.cause in SUBSTITUTES else None

    @property
    def is_substitute(self) -> bool:
        return self.label in SUBSTITUTES


class GapError(BadInputError):
    """The rest of a body cannot be had."""

    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.gap = Gap(cause, detail)

    def __str__(self) -> str:
        return str(self.gap).removeprefix("not kept: ")


class BodyLimitError(GapError, LimitError):
    """The rest of a body is past a limit."""


def gap_from(error: BadInputError | OSError) -> Gap:
    if isinstance(error, GapError):
        return error.gap
    return Gap(Cause.SYSTEM_ERROR, error.strerror or "") if isinstance(error, OSError) else Gap(Cause.OTHER, str(error))


def stored_gap(code: str | None) -> Gap | None:
    return Gap.from_code(code) if code else None


def is_damage(gap: Gap | None) -> bool:
    """Whether the answer was had, and the archive has lost it since."""
    return gap is not None and gap.cause in (Cause.DAMAGED_BODY, Cause.DAMAGED_HEADERS)


def lacks_content(gap: Gap | None) -> bool:
    """A body that was encoded or fetched again, or fails its file's digest, is all there, perhaps in other bytes."""
    return gap is not None and gap.cause not in WHOLE_IN_OTHER_BYTES


def is_fetched_later(gap: Gap | None) -> bool:
    return gap is not None and gap.cause is Cause.FETCHED_LATER


def is_withheld(gap: Gap | None) -> bool:
    """The page had the whole answer, and a rendering shows what came of it, but the browser kept it to itself."""
    return gap is not None and gap.cause in WITHHELD


def unconfirmed_end(status: int) -> Gap | None:
    """For a body whose end nothing vouches for. A redirect or an error says all that matters in its head."""
    return Gap(Cause.POSSIBLY_CUT) if status < 300 else None


def is_only_doubt(gap: Gap | None) -> bool:
    return gap is not None and gap.cause is Cause.POSSIBLY_CUT


def is_abort(gap: Gap | None) -> bool:
    """Whether the client left or cancelled; the origin is not to blame."""
    return gap is not None and gap.cause in _ABORTS
