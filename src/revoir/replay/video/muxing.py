"""Writing joined tracks as one file. Pictures are always copied; sound is too, unless one track cannot hold it."""

import heapq
import io
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import Any

import av

from revoir.replay.video.clips import Clip
from revoir.replay.video.timeline import JoinedTracks

_TICKS = 90_000
_RATE = 48_000
_AAC_SAMPLES = 1024
_DRIFT_SECONDS = 0.1
_ONLY_WEBM, _ALSO_WEBM = {"vp8", "vorbis"}, {"vp9", "av1", "opus"}


def muxed(tracks: JoinedTracks) -> tuple[str, bytes]:
    """The file's media type and its bytes."""
    codecs = {clips[0].track.codec for clips in (tracks.video, tracks.audio) if clips}
    form = "mp4" if codecs.isdisjoint(_ONLY_WEBM) else "webm" if codecs <= _ONLY_WEBM | _ALSO_WEBM else "matroska"
    even = _even_sound(tracks)
    file = io.BytesIO()
    # With no random ids, a player that comes back for more gets the same bytes.
    with av.open(file, "w", format=form, container_options={"fflags": "+bitexact"}) as container:
        video = _copied(container, tracks.video)
        audio = _copied(container, even) if even else _encoded(container, tracks.audio, form)
        for packet in heapq.merge(video, audio, key=lambda one: one.dts * float(one.time_base)):
            container.mux(packet)
    return f"{'video' if tracks.video else 'audio'}/{form.replace('matroska', 'x-matroska')}", file.getvalue()


def _even_sound(tracks: JoinedTracks) -> list[Clip] | None:
    """None unless it can be copied. Browsers play on across a hole, which would put the sound ahead of the picture."""
    if len({clip.track.settings for clip in tracks.audio}) != 1:
        return None
    track = tracks.audio[0].track
    if track.codec != "aac" or track.source.profile != "LC":
        return tracks.audio if sum(tracks.silences[:-1]) < _DRIFT_SECONDS * (1 + tracks.holes) else None
    encoder: Any = av.CodecContext.create("aac", "w")
    encoder.sample_rate, encoder.layout, encoder.format = track.source.sample_rate, track.source.layout, "fltp"
    silence = bytes(encoder.encode(_silence(4 * _AAC_SAMPLES, encoder.layout.name, encoder.sample_rate))[-1])
    step, even = _AAC_SAMPLES / encoder.sample_rate, list[Clip]()
    for clip in tracks.audio:
        while (played := len(even) * step) < clip.start - step:
            packet = av.Packet(silence)
            packet.is_keyframe = True
            even.append(Clip(track, played, played + step, [(played, packet)]))
        even.append(clip)
    return even


def _copied(container: Any, clips: list[Clip]) -> list[Any]:
    if not clips:
        return []
    stream = container.add_stream_from_template(clips[0].track.source, opaque=True)
    stream.time_base = Fraction(1, _TICKS if stream.type == "video" else stream.codec_context.sample_rate)
    unit = stream.time_base
    timed = [(round(time / unit), packet) for clip in clips for time, packet in clip.packets]
    # Qualities differ in how far they decode ahead, so the times of decoding are worked out afresh.
    in_order = sorted(ticks for ticks, _ in timed)
    ahead = max(ordered - ticks for ordered, (ticks, _) in zip(in_order, timed, strict=True))
    ends, last = [*in_order[1:], round(clips[-1].end / unit)], -ahead - 1
    for (ticks, packet), ordered, end in zip(timed, in_order, ends, strict=True):
        last = max(ordered - ahead, last + 1)
        packet.stream, packet.time_base = stream, unit
        packet.dts, packet.pts, packet.duration = last, max(ticks, last), max(end - ordered, 1)
    return [packet for _, packet in timed]


def _encoded(container: Any, clips: list[Clip], form: str) -> list[Any]:
    if not clips:
        return []
    codec, options = ("libopus", {}) if form == "webm" else ("aac", {"aac_coder": "fast"})
    stream = container.add_stream(codec, _RATE, options, layout="stereo", bit_rate=160_000)
    return [packet for frame in chain(_sound(clips), [None]) for packet in stream.encode(frame)]


def _sound(clips: list[Clip]) -> Iterator[av.AudioFrame]:
    """At one rate, with silence in the holes."""
    written, track, resampler = 0, None, av.AudioResampler()
    for clip in clips:
        frames: list[av.AudioFrame] = []
        while (
            lacking := round(clip.start * _RATE) - written - sum(one.samples for one in frames)
        ) > _DRIFT_SECONDS * _RATE:
            frames.append(_silence(min(lacking, _RATE)))
        if clip.track is not track:
            track, resampler = clip.track, av.AudioResampler("fltp", "stereo", _RATE)
        with suppress(av.FFmpegError, ValueError):  # What cannot be decoded becomes silence.
            for decoded in track.source.codec_context.decode(clip.packets[0][1]):
                frames += resampler.resample(decoded)
        for frame in frames:
            frame.pts, frame.time_base = written, Fraction(1, _RATE)
            written += frame.samples
            yield frame


def _silence(samples: int, layout: str = "stereo", rate: int = _RATE) -> av.AudioFrame:
    frame = av.AudioFrame("fltp", layout, samples)
    frame.sample_rate = rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
