"""A joined video, and which of a visit's exchanges a player may have made."""

from dataclasses import dataclass

from revoir.model.addresses.playback import query_range
from revoir.model.http.headers import AUDIO_AND_VIDEO
from revoir.model.stored import StoredExchange
from revoir.model.text import running_time

_EXTENSIONS = {"video/mp4": ".mp4", "audio/mp4": ".m4a", "video/webm": ".webm", "audio/webm": ".webm"}


@dataclass(frozen=True, slots=True)
class JoinedVideo:
    """With no `data` it cannot be played. `lacks` says why, or else what is missing apart from time.

    `urls` are those of its manifests or files. `duration` is that of the whole, if it has a known end.
    """

    urls: tuple[str, ...]
    duration: float | None = None
    recorded: float = 0
    is_whole: bool = False
    lacks: tuple[str, ...] = ()
    content_type: str = ""
    data: bytes = b""

    @property
    def url(self) -> str:
        return self.urls[0]

    @property
    def extension(self) -> str:
        return _EXTENSIONS.get(self.content_type, ".mkv")

    @property
    def has_gap(self) -> bool:
        return not self.is_whole or bool(self.lacks)

    @property
    def summary(self) -> str:
        if not self.data:
            return " ".join(("It cannot be played.", *self.lacks))
        recorded = running_time(self.recorded)
        if self.is_whole:
            extent = f"All {recorded} was recorded."
        elif self.duration:
            extent = f"{recorded} of {running_time(self.duration)} was recorded."
        else:
            extent = f"{recorded} was recorded, of a stream with no known end."
        return " ".join((extent, *self.lacks))


def is_manifest(exchange: StoredExchange) -> bool:
    """An HLS playlist or a DASH manifest, as far as its type and address tell."""
    has_name = exchange.url.partition("?")[0].lower().endswith((".m3u8", ".mpd"))
    return has_name or exchange.media_type.endswith(("mpegurl", "dash+xml"))


def is_for_player(exchange: StoredExchange) -> bool:
    return is_manifest(exchange) or exchange.media_type.startswith(AUDIO_AND_VIDEO)


def ranged_by_query(exchanges: list[StoredExchange]) -> list[tuple[int, StoredExchange]]:
    """Those that hold the bytes that their query names, each with its offset. `range=0-9` may also mean ten rows."""
    ranged = [
        (wanted, one, one.body.size)
        for one in exchanges
        if one.body and one.status in (200, 206) and (wanted := query_range(one.url))
    ]
    are_bytes = any(
        size == len(wanted) or one.media_type.startswith(("audio/", "video/")) for wanted, one, size in ranged
    )
    fit = all(size <= len(wanted) for wanted, _, size in ranged)
    return [(wanted.start, one) for wanted, one, _ in ranged] if are_bytes and fit else []
