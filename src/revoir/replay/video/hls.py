"""Which stored segments an HLS stream is made of (RFC 8216)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import m3u8

from revoir.model.addresses.playback import query_range
from revoir.replay.video.fetched import FetchedFile, FetchedFiles, StreamPlan, runs_of

_Parsed = dict[str, Any]


class _Place(NamedTuple):
    uri: str
    bytes: range | None


@dataclass(frozen=True, slots=True)
class _Segment:
    """A low-latency player fetches its `parts` in its place."""

    place: _Place | None
    parts: list[_Place]
    header: _Place | None
    seconds: float
    period: int
    is_encrypted: bool


def is_hls(data: bytes) -> bool:
    return data[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"#EXTM3U")


def is_master(data: bytes) -> bool:
    return b"#EXT-X-STREAM-INF" in data


def hls_plan(fetched: FetchedFiles, manifest: FetchedFile) -> StreamPlan:
    plan = StreamPlan([manifest.url], files={*fetched.editions(manifest)})
    tracks: dict[FetchedFile, str] = {}
    masters = [_parse(data) for file in fetched.editions(manifest) for data in file.editions if is_master(data)]
    for uri, kind in (track for master in masters for track in _tracks(master)):
        if file := fetched.find(manifest.url, uri):
            plan.files.update(fetched.editions(file))
            if kind != "SUBTITLES":
                tracks[file] = kind
                plan.kinds.add(kind.lower())
    whole: dict[bool, bool] = {}
    for file, kind in (tracks if masters else {manifest: ""}).items():
        whole[kind == "AUDIO"] = _add_playlist(plan, fetched, file) or whole.get(kind == "AUDIO", False)
    plan.urls += [file.url for file in tracks]
    plan.is_all = bool(whole) and all(whole.values())
    return plan


def _parse(data: bytes) -> _Parsed:
    parsed: _Parsed = m3u8.parse(data.decode(errors="replace").removeprefix("\ufeff"))
    return parsed


def _tracks(master: _Parsed) -> Iterator[tuple[str, str]]:
    for variant in master["playlists"]:
        yield variant["uri"], "VIDEO" if "resolution" in variant["stream_info"] else ""
    yield from ((media["uri"], media.get("type", "")) for media in master["media"] if "uri" in media)


def _add_playlist(plan: StreamPlan, fetched: FetchedFiles, playlist: FetchedFile) -> bool:
    """True if it has an end, and every segment is stored."""

    @cache
    def read(place: _Place | None) -> bytes | None:
        if not (place and (file := fetched.find(playlist.url, place.uri))):
            return None
        plan.files.add(file)
        return file.read(place.bytes)

    editions = [_parse(data) for file in fetched.editions(playlist) for data in file.editions if is_hls(data)]
    if any(edition["is_i_frames_only"] or edition["is_images_only"] for edition in editions):
        return False  # For previews while seeking.
    segments: dict[int, _Segment] = {}
    for edition in editions:
        _merge(segments, edition)
    listed: list[tuple[bytes | None, bytes | None, int]] = []
    for number, segment in sorted(segments.items()):
        if listed and number - 1 not in segments:
            listed.append((None, None, 0))
        whole, parts = read(segment.place), [read(part) for part in segment.parts]
        plan.is_encrypted |= segment.is_encrypted
        for data in parts if whole is None and parts else [whole]:
            header = read(segment.header) if segment.header else b""
            listed.append((header, None if segment.is_encrypted else data, segment.period))
    plan.runs += runs_of(listed)
    ended = [one["is_endlist"] or one["playlist_type"] == "vod" for one in editions]
    was_joined_midway = not all(ended) and min(segments, default=0) > 1
    if was_joined_midway or not any(ended):
        return False
    plan.duration = max(plan.duration or 0, sum(segment.seconds for segment in segments.values()))
    return all(header is not None and data is not None for header, data, _ in listed)


def _merge(segments: dict[int, _Segment], edition: _Parsed) -> None:
    """A live playlist is a window that slides over numbered segments."""
    first = edition["media_sequence"] + edition["skip"].get("skipped_segments", 0)
    period, ends = edition.get("discontinuity_sequence", 0), dict[str, int]()
    part_ends: dict[str, int] = {}
    for number, listed in enumerate(edition["segments"], first):
        known, before = segments.get(number), segments.get(number - 1)
        period = known.period if known else (before.period if before else period) + bool(listed.get("discontinuity"))
        header = listed.get("init_section")
        segment = _Segment(
            _place(listed, ends) if "uri" in listed else None,
            [_place(part, part_ends) for part in listed.get("parts", ())],
            _place(header, {}) if header else before.header if before else None,
            listed.get("duration", 0),
            period,
            listed.get("key", {}).get("method", "NONE") != "NONE",
        )
        if known:
            segment = replace(
                segment, place=segment.place or known.place, parts=max(segment.parts, known.parts, key=len)
            )
        segments[number] = segment


def _place(listed: _Parsed, ends: dict[str, int]) -> _Place:
    """A range with no offset follows the one before. `ends` keeps track of that."""
    uri = listed["uri"]
    if not listed.get("byterange"):
        return _Place(uri, query_range(uri))
    length, _, offset = listed["byterange"].strip('"').partition("@")
    start = int(offset) if offset else ends.get(uri, 0)
    ends[uri] = start + int(length)
    return _Place(uri, range(start, ends[uri]))
