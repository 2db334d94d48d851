"""The limits of the viewer, Memento, CDX and the past, against `revoir serve`, and those of the recorder."""

import shutil
from unittest.mock import patch

from benchmarks.faults.child import call, keep_service_inside, measured, revoir, under_cap, verified
from benchmarks.faults.pages import URL, view, written
from benchmarks.faults.served import Served
from benchmarks.processes import end_service
from revoir.api.library import Library
from revoir.archive.archive import Archive
from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.addresses.commands import spell
from revoir.model.limits import MIB
from revoir.model.moments import DAY, now
from revoir.model.values import Kind
from revoir.record.recorder import Recorder
from tests.support import warcs
from tests.support.archives import exchange, record_page
from tests.support.command import wait_for
from tests.support.pdf import multiplying_pdf
from tests.support.servers.site import Answer, Site

_LONG_URL = URL + "x" * 5000


def trials(folder):
    home = folder / "home"
    call(home, _fill)
    end_service(home)
    with Served(home) as served:
        for group in (_viewer, _indexes, _forms, _past):
            yield from group(served)
    verified(home)
    yield from under_cap(folder / "recorder", _recorder)
    yield from under_cap(folder / "disk", _reserve)
    yield from under_cap(folder / "pictures", _pictures)
    yield from _extraction(folder / "extraction", folder)


def _pictures(user, meter):
    with Site() as site, Library(user) as library:
        site["/picture"] = Answer(b"GIF89a", "image/gif")
        record_page(user, site.url(), "".join(f"<img src=picture?n={n}>" for n in range(limits.PICTURES_FETCHED + 1)))
        done = library.fetch_pictures(site.url())
        assert (done.fetched, len(done.problems), library.fetch_pictures(site.url()).fetched) == (500, 1, 1)
        yield "PICTURES_FETCHED", meter()


def _fill(user):
    with Recorder(user) as recorder:
        for number in range(limits.LISTED_ROWS + 1):
            view(recorder, URL + "often", f"<p>{number}")
        for number in range(3):
            view(recorder, _LONG_URL, f"<p>{number}")
        view(recorder, URL + "large", b"<p>" + b"x" * limits.PARSED_BYTES)
        view(recorder, URL + "largest", b"<p>" + b"x" * (limits.PARSED_BYTES - 3))
        view(recorder, URL + "deep", "<div>" * 100_000)
    framed = "<p>innermost"
    for _ in range(40):
        framed = '<iframe srcdoc="{}"></iframe>'.format(framed.replace("&", "&amp;").replace('"', "&quot;"))
    record_page(user, URL + "framed", rendering=framed)
    pdf = exchange(URL + "large.pdf", b"%PDF-1.4" + bytes(limits.PARSED_BYTES), kind=Kind.DOCUMENT)
    record_page(user, pdf.request.url, pdf)
    record_page(user, URL + "vast.pdf", exchange(URL + "vast.pdf", multiplying_pdf(9), kind=Kind.DOCUMENT))
    film = {
        "https://long.test/a.m3u8": "#EXTM3U\n#EXTINF:9,\na.bin\n#EXT-X-ENDLIST",
        "https://long.test/a.bin": bytes(limits.JOINED_VIDEO_BYTES + 1),
    }
    record_page(user, "https://long.test/", components=film)
    with Archive.open(user.archive_path) as archive, archive.write() as writer:
        for number in range(limits.CDX_HELD_LINES + 1):
            writer.exchange(exchange(f"https://many.test/{number}"), None)


def _is_refused(reply, words, status=400):
    assert reply.status == status and words in reply.text, (reply.status, reply.text[-1500:])


def _viewer(served):
    served.meter()
    _is_refused(served.viewed(URL + "large"), "64 MiB")
    yield "PARSED_BYTES in the viewer", served.meter()
    assert len(served.viewed(URL + "largest").body) >= limits.PARSED_BYTES
    yield "the largest page that the viewer shows", served.meter()
    assert "64 MiB" in served.viewed(URL + "large.pdf").text
    yield "PARSED_BYTES of a PDF", served.meter()
    assert "too much memory" in served.viewed(URL + "vast.pdf").text
    yield "EXTRACTION_BYTES of a PDF", served.meter()
    served.viewed("https://long.test/")
    assert "at most 256 MiB" in served.client.get(f"/visits/{served.frame.split('/')[2]}/gaps").text
    yield "JOINED_VIDEO_BYTES", served.meter()
    _is_refused(served.viewed(URL + "deep"), "5,000")
    yield "HTML_DEPTH in the viewer", served.meter()
    served.viewed(URL + "framed")
    deepest, deeper = (served.client.get(f"{served.frame}&frame={'.'.join('0' * depth)}") for depth in (32, 33))
    assert deepest.status == 200
    _is_refused(deeper, "32")
    yield "frames in the viewer", served.meter()
    assert "first 500 visits" in served.client.get("/sequence?from=2000").text
    yield "SEQUENCE_VISITS", served.meter()


def _indexes(served):
    get, cdx = served.client.get, "/cdx/search/cdx?url=many.test/*"
    assert 5000 < len(get(f"/web/{_LONG_URL}").headers["Link"]) <= limits.LINK_HEADER_BYTES
    assert get(f"/web/timemap/link/{_LONG_URL}").text.count('memento"') >= 1
    yield "LINK_HEADER_BYTES", served.meter()
    _is_refused(get(cdx + "&filter=a" * 21), "20")
    yield "CDX_FILTERS", served.meter()
    _is_refused(get(f"{cdx}&filter={'a' * 1001}"), "1,000")
    yield "CDX_FILTER_CHARACTERS", served.meter()
    for option in ("closest=2020", "limit=-60000"):
        _is_refused(get(f"{cdx}&{option}"), "50,000")
    yield "CDX_HELD_LINES", served.meter()


def _forms(served):
    client = served.client
    headers = client.bearer | {"Origin": client.origin, "Content-Type": "application/x-www-form-urlencoded"}
    reply = client.send("/purge/preview", headers, "POST", b"where=".ljust(limits.FORM_BYTES + 1, b"x"))
    assert reply.status == 413, (reply.status, reply.text[-1500:])
    yield "FORM_BYTES", served.meter()


def _past(served):
    listed = served.fetch(spell("index", URL + "often"), login="default+past")
    assert "There are more" in listed.text and listed.text.count("HTTP 200") == limits.LISTED_ROWS, listed.text[:500]
    yield "LISTED_ROWS", served.meter()
    _is_refused(served.fetch("http://a.test/", body=bytes(limits.PARSED_BYTES + 1), login="default+past"), "67.1 MB")
    yield "PARSED_BYTES of a request in the past", served.meter()


def _recorder(user, meter):
    told = []
    with Recorder(user, told.append) as recorder, Archive.open(user.archive_path) as other:
        with other.database.transaction():
            for number in range(3000):
                recorder.exchange(exchange(f"{URL}{number}", b"%d" % number + bytes(MIB)))
            wait_for(lambda: told)
        assert "Recording has stopped" in told[0] and 2700 < recorder.lost < 2800
        wait_for(lambda: "Recording has resumed." in told and recorder.is_idle)
        view(recorder, URL + "after", "<p>after")
        assert wait_for(lambda: other.exchanges.first(URL + "after")) and other.exchanges.first(URL + "200")
        yield "QUEUED_BYTES", meter()
        for number in range(100):
            recorder.report_error(f"{number} " + "x" * MIB)
    errors = ErrorLog(user).recent()
    assert len(errors) == limits.KEPT_ERRORS and max(len(error.message) for error in errors) == 300
    yield "KEPT_ERRORS", meter()
    with patch("revoir.home.error_log.now", return_value=now() + limits.ERROR_DAYS * DAY):
        assert not ErrorLog(user).recent()
    yield "ERROR_DAYS", meter()


def _reserve(user, meter):
    """The `machine` part fills a real disk to its last byte. Here the disk reports one byte too few."""
    keep_service_inside()
    told, usage = [], shutil.disk_usage(user.folder)._replace(free=limits.DISK_RESERVE_BYTES - 1)
    with Recorder(user, told.append):
        with patch("shutil.disk_usage", return_value=usage):
            assert "nearly full" in wait_for(lambda: told)[0]
        wait_for(lambda: "Recording has resumed." in told)
    yield "DISK_RESERVE_BYTES", meter()


def _extraction(home, folder):
    crowded = warcs.response(URL + "crowded", b"<p>inside" + b"<p>x" * (10 * MIB))
    revoir(home, "import", written(folder, "crowded.warc", crowded, warcs.response(URL, b"<p>inside")))
    ended = measured(home, "search", "inside", seconds=limits.EXTRACTION_SECONDS)
    assert f"{URL}crowded is not searched" in ended.output and "crashed" in ended.output, ended.output
    assert URL in ended.output.split() and ended.output.count("crowded") == 1, ended.output  # Only as unread.
    by_address = revoir(home, "search", "crowded", seconds=limits.EXTRACTION_SECONDS)  # It tries the text again.
    assert URL + "crowded" in by_address.output.splitlines() and verified(home)
    yield "EXTRACTION_BYTES", ended
