"""What a child process does with a visit's responses. It is given bytes, and can open neither files nor sockets."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import ParseError

import av
import av.subtitles.codeccontext  # PyAV imports these two when they are first needed, which here is too late.
import av.subtitles.stream

from revoir.model.addresses.playback import file_pairs
from revoir.model.text import counted, running_time
from revoir.replay.video.clips import Clips
from revoir.replay.video.dash import dash_plan, is_dash
from revoir.replay.video.fetched import FetchedFile, FetchedFiles, FetchedPiece, SegmentRun, StreamPlan
from revoir.replay.video.files import has_known_length, is_container, runs_in
from revoir.replay.video.hls import hls_plan, is_hls, is_master
from revoir.replay.video.muxing import muxed
from revoir.replay.video.timeline import JoinedTracks, joined_tracks
from revoir.replay.video.values import JoinedVideo
from revoir.system.child import open_nothing_more

_ENCRYPTED = "It is encrypted, as for DRM."
_IN_BROWSERS = {"h264", "vp8", "vp9", "av1", "aac", "mp3", "opus", "vorbis", "flac"}
_SLACK_SECONDS = 0.5
_ROUNDING = 0.1  # Old playlists give lengths in whole seconds.


def join(pieces: list[FetchedPiece]) -> list[JoinedVideo]:
    open_nothing_more()
    fetched = FetchedFiles(pieces)
    plans = list(_manifest_plans(fetched))
    named = {file for plan in plans for file in plan.files}
    others = _file_plans([file for file in fetched.files if file not in named and is_container(file)])
    return [*(_joined(plan, _read(plan)) for plan in plans), *(_joined(*one) for one in others)]


def _manifest_plans(fetched: FetchedFiles) -> Iterator[StreamPlan]:
    manifests = [(file, data) for file in fetched.files for data in file.editions[:1] if is_hls(data) or is_dash(data)]
    named: set[FetchedFile] = set()
    for file, data in sorted(manifests, key=lambda one: not is_master(one[1])):
        if file not in named:
            try:
                plan = (hls_plan if is_hls(data) else dash_plan)(fetched, file)
            except (ParseError, OSError, ValueError, LookupError, TypeError, ArithmeticError):
                plan = StreamPlan([file.url], problem="Its manifest is not valid.")
            named |= plan.files
            yield plan


def _file_plans(files: list[FetchedFile]) -> list[tuple[StreamPlan, Clips]]:
    """With no manifest, files are one stream if they share an `id`, or are the only picture and sound of one length."""
    plans: dict[object, StreamPlan] = {}
    for file in files:
        name = dict(file_pairs(file.url)).get("id")
        plan = plans.setdefault((file.url.partition("?")[0], name) if name else file, StreamPlan([]))
        plan.urls.append(file.url)
        plan.files.add(file)
        plan.runs += map(SegmentRun, runs_in(file))
    read = [
        (plan, clips) for plan in plans.values() if (clips := _read(plan)).video or clips.audio or clips.is_encrypted
    ]
    for plan, clips in list(read):
        alike = [one for one in read if abs(one[1].duration - clips.duration) < _SLACK_SECONDS and one[0] is not plan]
        if clips.video and not clips.audio and len(alike) == 1 and not (sound := alike[0][1]).video:
            read = [one for one in read if one is not alike[0]]
            clips.audio, plan.urls = sound.audio, plan.urls + alike[0][0].urls
        plan.duration = (any(map(has_known_length, plan.files)) and clips.duration) or None
    return read


def _read(plan: StreamPlan) -> Clips:
    clips = Clips()
    for run in plan.runs:
        clips.read(run)
    return clips


def _joined(plan: StreamPlan, clips: Clips) -> JoinedVideo:
    video, tracks = JoinedVideo(tuple(plan.urls), plan.duration), joined_tracks(clips.video, clips.audio)
    is_encrypted = plan.is_encrypted or clips.is_encrypted
    problems = sorted({f"Some of it is missing: {file.problem}." for file in plan.files if file.problem})[:1]
    if not (tracks.video or tracks.audio):
        cause = "What was recorded cannot be read." if clips.has_unreadable else "None of it was recorded."
        return replace(video, lacks=(_ENCRYPTED,) if is_encrypted else (plan.problem or cause, *problems))
    try:
        content_type, data = muxed(tracks)
    except (av.FFmpegError, ValueError):
        return replace(video, lacks=("What was recorded cannot be joined into one file.",))
    whole = plan.duration or 0
    slack = _SLACK_SECONDS + (whole * _ROUNDING if plan.is_all and not clips.has_unreadable else 0)
    is_whole = bool(whole) and tracks.seconds > whole - slack and not tracks.holes
    lacks = [*_lacks(plan, tracks), *["Some of it is encrypted, as for DRM."] * is_encrypted]
    lacks += problems if lacks or not is_whole else []
    return replace(
        video, recorded=tracks.seconds, is_whole=is_whole, lacks=tuple(lacks), content_type=content_type, data=data
    )


def _lacks(plan: StreamPlan, tracks: JoinedTracks) -> Iterator[str]:
    if tracks.holes:
        yield f"It jumps over {counted(tracks.holes, 'missing part')}."
    if "video" in plan.kinds and not tracks.video:
        yield "Its picture is missing."
    if "audio" in plan.kinds and not tracks.audio:
        yield "Its sound is missing."
    if tracks.audio and (silence := sum(tracks.silences)) > 2 * _SLACK_SECONDS:
        yield f"{running_time(silence)} of it has no sound."
    if tracks.has_other_codec:
        yield "What came in a second video format is left out."
    for codec in sorted({clips[0].track.codec for clips in (tracks.video, tracks.audio) if clips} - _IN_BROWSERS):
        yield f"Few browsers play its format, {codec}, so save it for another player."
