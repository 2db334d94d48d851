import plistlib
from plistlib import FMT_BINARY, FMT_XML, UID

import pytest

from revoir.model.moments import rfc3339
from tests.support.importing import all_visits, imported, row_counts, stored_bodies

PAGE = "<title>Café</title><img src=a.png><iframe src=frame></iframe>".encode("latin-1")


def resource(url, data, media_type, date=None):
    found = {"WebResourceURL": url, "WebResourceData": data, "WebResourceMIMEType": media_type}
    if date:
        objects = ["$null", {"NS.keys": [UID(2)], "NS.objects": [UID(3)]}, "Date", date]
        found["WebResourceResponse"] = plistlib.dumps({"$objects": objects}, fmt=FMT_BINARY)
    return found


ARCHIVE = {
    "WebMainResource": resource("https://a.test/", PAGE, "text/html") | {"WebResourceTextEncodingName": "ISO-8859-1"},
    "WebSubresources": [resource("https://a.test/a.png", b"A", "image/png", "Mon, 01 Jan 2024 00:00:00 GMT")],
    "WebSubframeArchives": [
        {
            "WebMainResource": resource("https://a.test/frame", b"<img src=b.png>", "text/html"),
            "WebSubresources": [resource("https://a.test/b.png", b"B", "image/png", "Wed, 01 May 2024 10:00:00 GMT")],
        },
        {"WebMainResource": resource("about:blank", b"<p>", "text/html")},
    ],
}


@pytest.mark.parametrize("form", [FMT_BINARY, FMT_XML])
def test_a_web_archive_gives_one_visit_with_its_frames_and_their_files(user, archive, form):
    data = plistlib.dumps(ARCHIVE, fmt=form)
    assert "left out frames and files that have no web address: 1" in imported(user, archive, data).tally.remarks
    [visit], before = all_visits(archive), row_counts(archive)
    assert (visit.title, rfc3339(visit.started)[:19], before["components"]) == ("Café", "2024-05-01T10:00:00", 4)
    bodies = {"": PAGE, "a.png": b"A", "frame": b"<img src=b.png>", "b.png": b"B"}
    assert stored_bodies(archive) == {(f"https://a.test/{path}", body) for path, body in bodies.items()}
    imported(user, archive, data)
    assert row_counts(archive) == before
    assert "cut short or corrupt" in imported(user, archive, data[:-40]).problem


def test_an_excluded_frame_leaves_nothing_that_it_loaded(user, archive):
    user.change_settings(excluded="a.test/frame")
    imported(user, archive, plistlib.dumps(ARCHIVE))
    assert {url for url, _ in stored_bodies(archive)} == {"https://a.test/", "https://a.test/a.png"}


def test_another_property_list_and_a_frame_within_itself_are_refused(user, archive):
    endless = dict(ARCHIVE)
    endless["WebSubframeArchives"] = [endless]
    for cause, value in (("it is not a Revoir", {"Children": []}), ("5,000 components", endless)):
        assert cause in imported(user, archive, plistlib.dumps(value, fmt=FMT_BINARY)).problem
    assert not any(row_counts(archive).values())
