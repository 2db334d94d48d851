"""Tiny streams, cut by FFmpeg's own HLS and DASH writers. Each frame's brightness says which second it belongs to."""

import io
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np

SECONDS, FRAMES_A_SECOND = 8, 4
CODECS = {"webm": ("libvpx", "libopus")}


def write(path, form, *, width=64, rate=48_000, kinds="va", **options):
    """A key frame begins each second."""
    path.parent.mkdir(exist_ok=True)
    picture, sound = CODECS.get(form, ("libx264", "aac"))
    with av.open(str(path), "w", form, options) as file:
        frames = {}
        if "v" in kinds:
            fixed = {"g": str(FRAMES_A_SECOND), "keyint_min": str(FRAMES_A_SECOND), "sc_threshold": "0", "threads": "1"}
            if form == "mp4" or "hls_segment_type" in options:  # Frames out of order would start it after the sound.
                fixed["bf"] = "0"
            stream = file.add_stream(picture, FRAMES_A_SECOND, fixed, width=width, height=32, pix_fmt="yuv420p")
            frames[stream] = [_picture(number, width) for number in range(SECONDS * FRAMES_A_SECOND)]
        if "a" in kinds:
            tone = np.sin(np.arange(SECONDS * rate, dtype="float32") / 20).reshape(1, -1) / 2
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = rate, 0
            fast = {"aac_coder": "fast", "compression_level": "0"}
            frames[file.add_stream(sound, rate, fast, layout="mono", bit_rate=16_000)] = [frame]
        packets = [one for stream, own in frames.items() for frame in (*own, None) for one in stream.encode(frame)]
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))


def _picture(number, width):
    frame = av.VideoFrame.from_ndarray(np.full((32, width, 3), 20 + number // FRAMES_A_SECOND * 30, "uint8"), "rgb24")
    frame.pts, frame.time_base = number, Fraction(1, FRAMES_A_SECOND)
    return frame


class Played(NamedTuple):
    """For each second of a file: which of the original's it shows, how wide that is, and whether it has sound."""

    seconds: list[int]
    widths: list[int]
    sound: list[bool]


def played(data):
    with av.open(io.BytesIO(data)) as file:
        frames = list(file.decode(*file.streams))
    pictures = [frame for frame in frames if isinstance(frame, av.VideoFrame)]
    assert np.allclose([one.time for one in pictures], np.arange(len(pictures)) / FRAMES_A_SECOND, atol=0.1)
    pictures = pictures[1::FRAMES_A_SECOND]
    # As a browser plays it: one packet after another, whatever their time stamps say.
    sounds = [frame for frame in frames if isinstance(frame, av.AudioFrame)]
    wave = np.concatenate([one.to_ndarray()[0] for one in sounds]) if sounds else []
    rate = sounds[0].sample_rate if sounds else 1
    return Played(
        [round((one.to_ndarray(format="rgb24").mean() - 20) / 30) for one in pictures],
        [one.width for one in pictures],
        [bool(abs(wave[at : at + rate // 10]).max() > 0.1) for at in range(rate // 2, len(wave), rate)],
    )
