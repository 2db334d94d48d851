"""One visit has every kind of stream, so that one child process joins them all."""

import re
import subprocess
import sys

import pytest

from revoir.api.library import Library
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Kind
from revoir.replay.video.stored import joined_videos, player_exchanges
from tests.replay.video.streams import played, write
from tests.support.archives import at, exchange, record_page

URL = "https://a.test/"
ALL = list(range(8))
HLS = {"hls_time": "2", "hls_playlist_type": "vod"}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
MASTER = "\ufeff#EXTM3U\r\n{}" + "".join(
    f"#EXT-X-STREAM-INF:BANDWIDTH=1,RESOLUTION=1x1\r\n{name}.m3u8\r\n" for name in ("small", "large", "unused")
)
AUDIO = '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="sound.m3u8"\n'
MPD = '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT{}S">{}</MPD>'
ONE_FILE = '<Period><AdaptationSet mimeType="video/mp4"><Representation><BaseURL>{}</BaseURL><SegmentBase/>'
ONE_FILE += "</Representation></AdaptationSet></Period>"


def files_in(folder, without="^$"):
    return [(path.name, path.read_bytes()) for path in sorted(folder.iterdir()) if not re.search(without, path.name)]


def ranges_of(name, data, *ranges):
    return [(name, data[a:b], {"Content-Range": f"bytes {a}-{b - 1}/{len(data)}"}) for a, b in ranges]


def playlist(first, *lines):
    listed = (line if line.startswith("#") else f"#EXTINF:2,\n{line}" for line in lines)
    return "\n".join(("#EXTM3U", f"#EXT-X-MEDIA-SEQUENCE:{first}", *listed))


def hls_cases(folder):
    write(folder / "ts/small.m3u8", "hls", width=32, rate=24_000, **HLS)
    write(folder / "ts/large.m3u8", "hls", **HLS)
    yield "switch", [("m.m3u8", MASTER.format("")), *files_in(folder / "ts", "small[23]|large[02]")]
    for name, options in {"small": {"width": 32}, "large": {}, "sound": {"kinds": "a"}}.items():
        options = {"kinds": "v", "hls_segment_type": "fmp4", "hls_fmp4_init_filename": f"{name}.mp4", **options}
        write(folder / f"mp4/{name}.m3u8", "hls", **options, **HLS)
    yield "apart", [("m.m3u8", MASTER.format(AUDIO)), *files_in(folder / "mp4", "small[23]|large[01]|sound1")]
    yield "mute", [("m.m3u8", MASTER.format(AUDIO)), *files_in(folder / "mp4", "small|sound\\d")]
    write(folder / "one/m.m3u8", "hls", hls_flags="single_file", **HLS)
    (_, listed), (_, data) = files_in(folder / "one")
    ranges = [(int(start), int(start) + int(size)) for size, start in re.findall(rb"(\d+)@(\d+)", listed)]
    implicit = re.sub(rb"@[1-9]\d*", b"", listed)
    yield "ranges", [("m.m3u8", implicit), *ranges_of("m.ts", data, ranges[0], ranges[2], ranges[3])]
    ts = [data for name, data in files_in(folder / "ts") if re.match(r"large\d", name)]
    segments = [(f"{number}.ts", data) for number, data in enumerate(ts)]
    editions = [playlist(50, "0.ts", "1.ts"), playlist(51, "1.ts", "2.ts"), playlist(53, "3.ts")]
    yield "live", [*((f"m.m3u8?_HLS_msn={n}", one) for n, one in enumerate(editions)), *segments]
    parts = [f'#EXT-X-PART:DURATION=2,URI="{number}.ts"' for number in range(3)]
    yield "parts", [("m.m3u8", playlist(9, *parts[:2], "whole.ts", parts[2])), *segments]
    end = "#EXT-X-ENDLIST"
    yield "break", [("m.m3u8", playlist(0, "3.ts", "#EXT-X-DISCONTINUITY", "0.ts", "1.ts", end)), *segments]
    token = "?token=Zk3vQ8rT1mXw7LpB2nYc5HdJ9sGf4AeU"
    signed = [(f"0.ts{token}&viewer=ann", ts[0]), ("1.ts", None, {"Location": "b.bin"}), ("b.bin", ts[1])]
    yield "signed", [("m.m3u8", playlist(0, f"0.ts{token}", "1.ts", end)), *signed]
    yield "limit", [("m.m3u8", playlist(0, "0.ts", "1.ts", end)), segments[0], ("1.ts", None)]
    yield "key", [("m.m3u8", playlist(0, '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="k"', "0.ts", end)), *segments]
    yield "noise", [("m.m3u8", playlist(0, "0.ts", end)), ("0.ts", b"\xff" + playlist(0, str(folder), end).encode())]
    yield "invalid", [("m.m3u8", playlist("many"))]


def dash_cases(folder):
    write(folder / "numbers/m.mpd", "dash", seg_duration="2", use_timeline="0")
    yield "numbers", files_in(folder / "numbers", "00002")
    write(folder / "times/m.mpd", "dash", kinds="v", seg_duration="2", media_seg_name="at$Time$.m4s")
    yield "times", files_in(folder / "times", r"at0\.")
    write(folder / "list/m.mpd", "dash", seg_duration="2", single_file="1")
    yield "list", files_in(folder / "list")
    listed = (folder / "numbers/m.mpd").read_bytes()
    yield "drm", [("m.mpd", listed.replace(b"<Representation", b"<ContentProtection/><Representation"))]
    write(folder / "f.mp4", "mp4", **FRAGMENTED)
    data = (folder / "f.mp4").read_bytes()
    starts = [found.start() - 4 for found in re.finditer(b"moof", data)]
    pieces = ranges_of("f.mp4", data, (0, starts[2]), (starts[5] - 9, starts[7]))
    yield "base", [("m.mpd", MPD.format(8, ONE_FILE.format("f.mp4"))), *pieces]
    yield "unindexed", ranges_of("m.mp4", data, (0, starts[3] + 40))  # It ends inside a fragment's table.
    periods = MPD.format(16, ONE_FILE.format("f.mp4") + ONE_FILE.format("g.mp4"))
    yield "periods", [("m.mpd", periods), ("f.mp4", data), ("g.mp4", data)]
    write(folder / "v.webm", "webm", kinds="v", cluster_time_limit="900")
    write(folder / "a.webm", "webm", kinds="a")
    data, sound = (folder / "v.webm").read_bytes(), (folder / "a.webm").read_bytes()
    starts = [found.start() for found in re.finditer(b"\x1f\x43\xb6\x75", data)]
    pieces = [(f"v?range={a}-{b - 1}&rn={a}", data[a:b]) for a, b in ((0, starts[1]), (starts[6], len(data)))]
    yield "query", [*pieces, ("a", sound)]


def as_exchange(url, seen, body, headers=()):
    status = 302 if "Location" in headers else 206 if headers else 200
    error = Gap(Cause.OVER_MEDIA_LIMIT, "50 MB") if body is None and not headers else None
    fields = {"content_type": "application/octet-stream", "kind": Kind.API, "status": status, "error": error}
    return exchange(url, body or (None if error else b""), seen, headers=headers, **fields)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    user = User(folder / "home")
    answers = [
        (f"{URL}{case}/{name}", *rest)
        for case, files in (*hls_cases(folder), *dash_cases(folder))
        for name, *rest in files
    ]
    components = {n: as_exchange(url, at("2026") + n, *rest) for n, (url, *rest) in enumerate(answers, 1)}
    record_page(user, URL, components=components)
    return user


@pytest.fixture(scope="module")
def videos(recorded):
    with Archive.open(recorded.archive_path) as archive:
        joined = joined_videos(archive, player_exchanges(archive, archive.visits.get(1)))
    return {video.url.split("/")[3]: video for video in joined if video.url.split("/")[4][0] in "mv"}


JUMP = " It jumps over 1 missing part."


@pytest.mark.parametrize(
    ("case", "seconds", "summary"),
    [
        ("switch", [0, 1, 2, 3, 6, 7], "0:06 of 0:08 was recorded." + JUMP),
        ("apart", ALL, "All 0:08 was recorded. 0:02 of it has no sound."),
        ("mute", ALL, "All 0:08 was recorded. Its sound is missing."),
        ("ranges", [0, 1, 4, 5, 6, 7], "0:06 of 0:08 was recorded." + JUMP),
        ("live", ALL, "0:08 was recorded, of a stream with no known end."),
        ("parts", ALL[:6], "0:06 was recorded, of a stream with no known end."),
        ("break", [6, 7, 0, 1, 2, 3], "All 0:06 was recorded."),
        ("signed", ALL[:4], "All 0:04 was recorded."),
        (
            "limit",
            [0, 1],
            "0:02 of 0:04 was recorded. Some of it is missing: over 50 MB of audio and video in one visit.",
        ),
        ("numbers", [0, 1, 4, 5, 6, 7], "0:06 of 0:08 was recorded." + JUMP),
        ("times", ALL[2:], "0:06 of 0:08 was recorded."),
        ("list", ALL, "All 0:08 was recorded."),
        ("base", [0, 1, 5, 6], "0:04 of 0:08 was recorded." + JUMP),
        ("unindexed", ALL[:3], "0:03 was recorded, of a stream with no known end."),
        ("periods", ALL + ALL, "All 0:16 was recorded."),
        ("query", [0, 6, 7], "0:03 of 0:08 was recorded." + JUMP),
    ],
)
def test_a_stream_plays_as_far_as_it_was_recorded(videos, case, seconds, summary):
    assert videos[case].summary == summary
    seen = played(videos[case].data)
    assert seen.seconds == seconds
    sound = {"apart": [second not in (2, 3) for second in ALL], "mute": [], "times": []}
    assert seen.sound == sound.get(case, [True] * len(seconds))
    assert videos[case].has_gap == (not summary.endswith(f"All 0:{len(seconds):02} was recorded."))


def test_the_better_quality_is_kept_where_both_were_fetched(videos):
    assert played(videos["switch"].data).widths == [32, 32, 64, 64, 64, 64]
    assert played(videos["apart"].data).widths == [32] * 4 + [64] * 4


@pytest.mark.parametrize(
    ("case", "cause"),
    [("key", "encrypted"), ("drm", "encrypted"), ("noise", "cannot be read"), ("invalid", "manifest is not valid")],
)
def test_what_cannot_be_played_says_why(videos, case, cause):
    assert not videos[case].data and videos[case].has_gap and cause in videos[case].summary


def test_the_library_and_the_command_save_one_file(user, revoir, tmp_path):
    write(tmp_path / "site/m.m3u8", "hls", kinds="v", **HLS)
    files = dict(files_in(tmp_path / "site", r"m[23]\."))
    record_page(user, URL, components={URL + name: as_exchange(URL + name, "2026", one) for name, one in files.items()})
    saved = revoir.json("video", f"{URL}m.m3u8", "--out", tmp_path / "a.mp4")
    assert (saved["recorded_seconds"], saved["seconds"], saved["whole"]) == (4, 8, False)
    assert played((tmp_path / "a.mp4").read_bytes()).seconds == ALL[:4]
    record_page(user, f"{URL}plain")
    with Library(user) as library:
        assert library.body(f"{URL}m.m3u8") == files["m.m3u8"]
        with pytest.raises(BadInputError, match="from 1 to 1"):
            library.save_video(URL, tmp_path / "b.mp4", number=2)
        with pytest.raises(NotStoredError, match="no streamed video"):
            library.save_video(f"{URL}plain", tmp_path / "b.mp4")


@pytest.mark.parametrize("attempt", ["open(sys.executable, 'rb')", "socket.socket()"])
def test_the_child_can_open_nothing(attempt):
    script = f"import socket, sys; from revoir.replay.video.child import join; join([]); {attempt}"
    assert b"Too many open files" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
