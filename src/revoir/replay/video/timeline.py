"""Choosing among clips that overlap, and closing the holes between those that are left."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from revoir.replay.video.clips import Clip

_HOLE_SECONDS = 0.3  # Tracks and qualities seldom meet exactly.


@dataclass(slots=True)
class _Stretch:
    """A part with no hole. Its clips come `shift` seconds later in the joined file."""

    period: int
    start: float
    end: float
    shift: float


@dataclass(frozen=True, slots=True)
class JoinedTracks:
    """The clips have the joined file's times."""

    video: list[Clip]
    audio: list[Clip]
    seconds: float
    holes: int
    has_other_codec: bool

    @property
    def silences(self) -> list[float]:
        """Before each clip of audio, and after the last."""
        ends, starts = [0, *(one.end for one in self.audio)], [*(one.start for one in self.audio), self.seconds]
        return [max(0, start - end) for end, start in zip(ends, starts, strict=True)]


def joined_tracks(video: list[Clip], audio: list[Clip]) -> JoinedTracks:
    """The picture decides which times are kept. One file has one codec for it, so the commonest wins."""
    codecs = Counter(clip.track.codec for clip in video)
    video = _without_overlaps([clip for clip in video if clip.track.codec == codecs.most_common(1)[0][0]])
    audio = _without_overlaps(audio)
    stretches: list[_Stretch] = []
    holes = 0
    for clip in video or audio:
        last = stretches[-1] if stretches else None
        if last and last.period == clip.track.period and clip.start < last.end + _HOLE_SECONDS:
            last.end = clip.end
            continue
        holes += bool(last and last.period == clip.track.period)
        reached = last.end + last.shift if last else 0
        stretches.append(_Stretch(clip.track.period, clip.start, clip.end, reached - clip.start))
    seconds = stretches[-1].end + stretches[-1].shift if stretches else 0
    return JoinedTracks(_moved(video, stretches), _moved(audio, stretches), seconds, holes, len(codecs) > 1)


def _without_overlaps(clips: list[Clip]) -> list[Clip]:
    """A player that changes quality fetches some times twice. The better is kept."""
    kept: list[Clip] = []
    for clip in sorted(clips, key=lambda one: (one.track.period, one.start)):
        last = kept[-1] if kept and kept[-1].track.period == clip.track.period else None
        if last is None or last.track is clip.track or (clip.start + clip.end) / 2 > last.end:
            kept.append(clip)
        elif clip.track.quality > last.track.quality and clip.start < (last.start + last.end) / 2 < clip.end:
            kept[-1] = clip
    for clip, following in pairwise(kept):
        if clip.track.period == following.track.period and following.start < clip.end:
            late = (at for at, (time, _) in enumerate(clip.packets) if time >= following.start)
            clip.packets, clip.end = clip.packets[: next(late, None)], following.start
    return [clip for clip in kept if clip.packets]


def _moved(clips: list[Clip], stretches: list[_Stretch]) -> list[Clip]:
    """Those that begin within a stretch."""
    starts, moved = [(one.period, one.start) for one in stretches], []
    for clip in clips:
        stretch = stretches[max(0, bisect_right(starts, (clip.track.period, clip.start)) - 1)]
        if stretch.period == clip.track.period and stretch.start <= clip.start < stretch.end:
            packets = [(time + stretch.shift, packet) for time, packet in clip.packets if time >= stretch.start]
            moved.append(Clip(clip.track, clip.start + stretch.shift, clip.end + stretch.shift, packets))
    return moved
