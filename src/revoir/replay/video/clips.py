"""Reading a run of segments into clips: the shortest stretches of a track that can be decoded by themselves."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import av
from av.bitstream import BitStreamFilterContext

from revoir.replay.video.fetched import SegmentRun

# FFmpeg would otherwise take a playlist in a segment's place, and open what that names.
_ONLY_THESE_BYTES = {"format_whitelist": "mov,matroska,mpegts,aac,mp3,ac3,eac3", "protocol_whitelist": "none"}
_PROTECTION = re.compile(rb"sinf\0\0\0\x0cfrma")
_PACKED_START = re.compile(rb"com\.apple\.streaming\.transportStreamTimestamp\0(.{8})", re.DOTALL)
_HEADER_BYTES = 8192
_TS_TICKS = 90_000
_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")


@dataclass(eq=False)
class Track:
    """`source` is PyAV's stream. `quality` ranks the tracks of one kind."""

    source: Any
    period: int
    quality: tuple[int, float] = (0, 0)

    @property
    def codec(self) -> str:
        return str(self.source.codec_context.codec.canonical_name)

    @property
    def settings(self) -> tuple[object, ...]:
        """Audio can be copied into one track only where these are equal."""
        context = self.source.codec_context
        return self.codec, context.sample_rate, context.layout.nb_channels, context.extradata


@dataclass(slots=True)
class Clip:
    """Video from one key frame to the next, or one packet of audio. Each packet has its time, in seconds."""

    track: Track
    start: float
    end: float
    packets: list[tuple[float, Any]]


@dataclass
class Clips:
    """`duration` is the longest that a file states."""

    video: list[Clip] = field(default_factory=list)
    audio: list[Clip] = field(default_factory=list)
    duration: float = 0
    is_encrypted: bool = False
    has_unreadable: bool = False

    def read(self, run: SegmentRun) -> None:
        data = b"".join(run.parts)
        if _PROTECTION.search(data, 0, _HEADER_BYTES):
            self.is_encrypted = True
            return
        # Bare audio has no time stamps, so HLS puts the first in a tag.
        packed = _PACKED_START.search(data, 0, _HEADER_BYTES) if data.startswith(b"ID3") else None
        shift = (int.from_bytes(packed[1]) / _TS_TICKS if packed else 0) - run.offset
        try:
            container = av.open(io.BytesIO(data), "r", options=_ONLY_THESE_BYTES, metadata_errors="ignore")
        except av.FFmpegError:
            self.has_unreadable = True
            return
        streams = [one for one in (*container.streams.video[:1], *container.streams.audio[:1]) if one.codec_context]
        if any("enc_key_id" in stream.metadata for stream in streams):
            self.is_encrypted = True
            return
        self.duration = max(self.duration, (container.duration or 0) / av.time_base)
        packets: dict[int, list[Any]] = {stream.index: [] for stream in streams}
        with suppress(av.FFmpegError, IndexError):  # A run may break off anywhere, or gain a stream midway.
            for packet in container.demux(streams) if streams else ():
                if packet.size and packet.pts is not None:
                    packets[packet.stream.index].append(packet)
        for stream in streams:
            own = packets[stream.index]
            try:
                clips = _clips(Track(stream, run.period), own[:-1] if own and own[-1].is_corrupt else own, shift)
            except av.FFmpegError:
                self.has_unreadable = True
            else:
                (self.video if stream.type == "video" else self.audio).extend(clips)


def _clips(track: Track, packets: list[Any], shift: float) -> list[Clip]:
    clips: list[Clip] = []
    unit, is_audio = float(track.source.time_base), track.source.type == "audio"
    for packet in _in_one_form(track, packets):
        time = packet.pts * unit + shift
        if packet.is_keyframe or is_audio:
            clips.append(Clip(track, time, time, []))
        if clips:
            clips[-1].packets.append((time, packet))
    if not clips:
        return []
    for clip, following in pairwise(clips):
        clip.end = following.start
    # The last packet's own duration is often unknown.
    times = sorted(time for clip in clips[-2:] for time, _ in clip.packets)
    clips[-1].end = times[-1] + (times[-1] - times[0]) / max(len(times) - 1, 1)
    pixels = 0 if is_audio else track.source.codec_context.width * track.source.codec_context.height
    size = sum(packet.size for clip in clips for _, packet in clip.packets)
    track.quality = pixels, size / max(clips[-1].end - clips[0].start, 1e-3)
    return clips


def _in_one_form(track: Track, packets: list[Any]) -> list[Any]:
    """H.264 and HEVC get their parameters before every key frame, so that the quality can change within a file."""
    stream = track.source
    if track.codec in ("h264", "hevc"):
        converter = BitStreamFilterContext(f"{track.codec}_mp4toannexb", stream, stream)
    elif track.codec == "aac" and packets and _ADTS.match(bytes(packets[0])):
        stream.codec_context.extradata = _aac_settings(bytes(packets[0]))
        converter = BitStreamFilterContext("aac_adtstoasc", stream)
    else:
        return packets
    return [converted for packet in packets for converted in converter.filter(packet)]


def _aac_settings(adts: bytes) -> bytes:
    """The AudioSpecificConfig that MP4 states once, from the header that each packet has in a transport stream."""
    bits = int.from_bytes(adts[2:4])
    profile, rate, channels = bits >> 14, bits >> 10 & 15, bits >> 6 & 7
    return ((profile + 1) << 11 | rate << 7 | channels << 3).to_bytes(2)
