"""Which stored segments a DASH stream is made of.

A template can name endless segments, so it is matched against the addresses that were fetched and never counted out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, fromstring

from revoir.model.addresses.playback import query_range
from revoir.model.addresses.urls import absolute
from revoir.replay.video.fetched import FetchedFile, FetchedFiles, SegmentRun, StreamPlan, runs_of
from revoir.replay.video.files import runs_in

_MANIFEST = re.compile(rb"<(\w+:)?MPD[\s>]")
_DURATION = re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?")
_VARIABLE = re.compile(r"\$(\w*)(?:%0(\d{1,2})d)?\$")
_COUNTER = re.compile(r"([^/?&$]*)\$(Number|Time)(?:%0\d{1,2}d)?\$([^/?&$]*)")
_SEGMENTS = ("SegmentBase", "SegmentList", "SegmentTemplate")

_Place = tuple[str, range | None]


@dataclass
class _Representation:
    """One quality of one track, from all editions of the manifest. `steps` are the lengths in its time line."""

    base: str
    period: int
    offset: float
    header: _Place | None
    template: str | None
    listed: dict[_Place, None] = field(default_factory=dict)
    steps: set[int] = field(default_factory=set)


def is_dash(data: bytes) -> bool:
    return data[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and bool(_MANIFEST.search(data, 0, 4096))


def dash_plan(fetched: FetchedFiles, manifest: FetchedFile) -> StreamPlan:
    plan = StreamPlan([manifest.url], files={*fetched.editions(manifest)})
    periods: dict[object, int] = {}
    found: dict[object, _Representation] = {}
    for root in (fromstring(data) for file in fetched.editions(manifest) for data in file.editions):
        lengths = [_seconds(period.get("duration")) for period in root.iterfind("{*}Period")]
        stated = _seconds(root.get("mediaPresentationDuration"))
        plan.duration = None if root.get("type") == "dynamic" else stated or sum(lengths) or None
        for place, period in enumerate(root.iterfind("{*}Period")):
            number = periods.setdefault(period.get("id") or period.get("start") or place, len(periods))
            for group in period.iterfind("{*}AdaptationSet"):
                for element in group.iterfind("{*}Representation"):
                    if (kind := _kind(group, element)) not in ("audio", "video"):
                        continue
                    plan.kinds.add(kind)
                    plan.is_encrypted |= group.find(".//{*}ContentProtection") is not None
                    one = _representation(fetched, manifest.url, number, [root, period, group, element])
                    known = found.setdefault((number, one.base, one.header, one.template, element.get("id")), one)
                    known.listed |= one.listed
                    known.steps |= one.steps
    used: set[FetchedFile] = set()
    for one in found.values():
        plan.runs += _runs(plan, fetched, one, used)
    return plan


def _seconds(duration: str | None) -> float:
    found = _DURATION.fullmatch(duration or "")
    return sum(float(n) * unit for n, unit in zip(found.groups("0"), (86400, 3600, 60, 1), strict=True)) if found else 0


def _kind(group: Element, element: Element) -> str:
    if any("trickmode" in one.get("schemeIdUri", "") for one in group.iterfind("{*}EssentialProperty")):
        return "previews"
    return group.get("contentType") or element.get("mimeType", group.get("mimeType", "")).partition("/")[0]


def _representation(fetched: FetchedFiles, base: str, period: int, levels: list[Element]) -> _Representation:
    """Each level inherits from those above it."""
    for level in levels:
        # Of several servers, the player chose one.
        bases = [absolute(base, (one.text or "").strip()) or base for one in level.iterfind("{*}BaseURL")] or [base]
        base = next((one for one in bases[:-1] if any(file.url.startswith(one) for file in fetched.files)), bases[-1])
    described = [one for level in levels for name in _SEGMENTS for one in level.iterfind(f"{{*}}{name}")]
    values = {name: value for one in described for name, value in one.items()}
    names = {"RepresentationID": levels[-1].get("id", ""), "Bandwidth": levels[-1].get("bandwidth", ""), "": "$"}
    headers = [_place(one, "sourceURL", "range") for each in described for one in each.iterfind("{*}Initialization")]
    if "initialization" in values:
        headers.append((_filled(values["initialization"], names), None))
    return _Representation(
        base,
        period,
        int(values.get("presentationTimeOffset", 0)) / int(values.get("timescale", 1)),
        headers[-1] if headers else None,
        _filled(values["media"], names) if "media" in values else None,
        {_place(one, "media", "mediaRange"): None for each in described for one in each.iterfind("{*}SegmentURL")},
        {int(one.attrib["d"]) for each in described for one in each.iterfind("{*}SegmentTimeline/{*}S")},
    )


def _place(element: Element, url_name: str, range_name: str) -> _Place:
    first, _, last = element.get(range_name, "").partition("-")
    url = element.get(url_name, "")
    return url, range(int(first), int(last) + 1) if last else query_range(url)


def _filled(template: str, values: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda at: values[at[1]].zfill(int(at[2] or 0)) if at[1] in values else at[0], template)


def _runs(plan: StreamPlan, fetched: FetchedFiles, one: _Representation, used: set[FetchedFile]) -> list[SegmentRun]:
    """Periods may share a template or a file, and what one has `used` is not given to the next."""

    def read(place: _Place) -> bytes | None:
        if not (file := fetched.find(one.base, place[0])):
            return None
        plan.files.add(file)
        return file.read(place[1])

    header = read(one.header) if one.header else b""
    if one.listed:
        return runs_of(((header, read(place), one.period) for place in one.listed), one.offset)
    files = list(_segments(fetched, one)) if one.template else [fetched.find(one.base, "")]
    files = [None if file in used else file for file in files]
    used.update(filter(None, files))
    plan.files |= used
    if one.template:
        return runs_of(((header, file.read() if file else None, one.period) for file in files), one.offset)
    return [SegmentRun(parts, one.period, one.offset) for file in files if file for parts in runs_in(file)]


def _segments(fetched: FetchedFiles, one: _Representation) -> Iterator[FetchedFile | None]:
    """In order, with None for each hole."""
    assert one.template
    if not (counter := _COUNTER.search(one.template)):
        yield fetched.find(one.base, one.template)
        return
    before, name, after = counter.groups()
    pattern = re.compile(rf"[/?&]{re.escape(before)}(\d{{1,20}}){re.escape(after)}")
    steps, last = {1} if name == "Number" else one.steps, 0
    for number in sorted({int(digits) for file in fetched.files for digits in pattern.findall(file.url)}):
        if file := fetched.find(one.base, _filled(one.template, {name: str(number)})):
            yield from (file,) if number - last in steps else (None, file)
            last = number
