"""The videos that a page streamed, and saving one as a file."""

import os
from pathlib import Path

import msgspec

from revoir.api.base import Topic, When
from revoir.home.error_log import ErrorLog
from revoir.model.addresses.playback import file_key
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.values import Request
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver
from revoir.replay.video.values import JoinedVideo, is_manifest
from revoir.system.files import replacing


class StreamedVideo(msgspec.Struct, frozen=True):
    """`url` is its manifest's. `seconds` is None if it has no known end, `content_type` if it cannot be played."""

    number: int
    url: str
    seconds: float | None
    recorded_seconds: float
    whole: bool
    content_type: str | None
    size: int
    summary: str


class Videos(Topic):
    """`url` is a page's, or the manifest's. `at` chooses the visit."""

    def videos(self, url: str, *, at: When = None, clock: str = "seen") -> list[StreamedVideo]:
        """The video and audio that a page streamed, as by HLS or DASH, and how much of each was recorded."""
        return [_described(number, video) for number, video in enumerate(self._joined(url, at, clock), 1)]

    def save_video(
        self, url: str, out: str | os.PathLike[str], *, number: int | None = None, at: When = None, clock: str = "seen"
    ) -> StreamedVideo:
        """Writes one of `videos` as one file, which jumps over what was not recorded. It is MP4 if its codecs allow."""
        videos, path = dict(enumerate(self._joined(url, at, clock), 1)), Path(out)
        if not videos:
            raise NotStoredError(f"no streamed video was recorded on {url}.")
        playable = [one for one, video in videos.items() if video.data] or [1]
        if (number is None and len(playable) > 1) or (number is not None and number not in videos):
            raise BadInputError(f"give --number, from 1 to {len(videos)}. `revoir video` with no --out lists them.")
        video = videos[number := number or playable[0]]
        if not video.data:
            raise NotStoredError(f"{video.url}: {video.summary}")
        with replacing(path) as file:
            file.write(video.data)
        if path.suffix.lower() != video.extension:
            self._remark(f"The file's type is {video.content_type}, so its name should end in {video.extension}.")
        return _described(number, video)

    def _joined(self, address: str, at: When, clock: str) -> list[JoinedVideo]:
        from revoir.replay.video.stored import joined_videos, player_exchanges  # Slow to import.

        archive, (url, moment) = self._archive, self._addressed(address, at, clock)
        resolver = Resolver(archive)
        found = resolver.follow(Request(url), moment)
        manifest = found.exchange if found and is_manifest(found.exchange) else None
        visit = (manifest and archive.visits.that_loaded(manifest.id)) or required_page(resolver, url, moment)
        videos = joined_videos(archive, player_exchanges(archive, visit), ErrorLog(self.user).add)
        return [one for one in videos if not manifest or file_key(manifest.url) in map(file_key, one.urls)]


def _described(number: int, video: JoinedVideo) -> StreamedVideo:
    return StreamedVideo(
        number=number,
        url=video.url,
        seconds=video.duration and round(video.duration, 2),
        recorded_seconds=round(video.recorded, 2),
        whole=not video.has_gap,
        content_type=video.content_type or None,
        size=len(video.data),
        summary=video.summary,
    )
