"""Rendering holds nothing else up, and stores nothing that it should not."""

import os
import signal

import pytest

from revoir.archive.starts import StartingStorage, Starts
from revoir.browser import launch
from revoir.model.storage import Area, StorageItem
from revoir.model.values import Kind, Via
from revoir.protocol.calls import Job
from revoir.record.intake import quota
from revoir.renderer import browser
from revoir.renderer.browser import RenderingBrowser
from revoir.renderer.jobs import RenderQueue
from tests.support import warcs
from tests.support.archives import exchange, record_page
from tests.support.merging import merge

URL = "https://a.test/"


def work(user, archive):
    RenderQueue(Job(user, archive)).work(lambda: True, lambda _: False)


def test_a_page_is_drawn_without_storage_and_a_frozen_browser_is_given_up(user, archive, monkeypatch):
    monkeypatch.setattr(Starts, "storage", lambda *_: StartingStorage([StorageItem(Area.LOCAL, "recent", "clinic")]))
    for path in ("first", "second"):
        page = "<p>Recent: <script>document.write(localStorage.recent)</script>"
        record_page(user, URL + path, page, "2020", via=Via.PROXY)
    with RenderingBrowser(Job(user, archive)) as running:
        assert running.render(archive.visits.get(1)) is None
        assert b"undefined" in archive.bodies.read(archive.later_renderings.of(1).body.id)
        monkeypatch.setattr(browser, "_FROZEN_SECONDS", 0.2)
        monkeypatch.setattr(launch, "_CLOSE_SECONDS", 0.2)
        os.kill(running._offline.browser.process.pid, signal.SIGSTOP)
        assert running.render(archive.visits.get(2)) == "the browser quit"
    assert archive.later_renderings.next_queued(0, 0) is None


def test_the_notice_that_a_source_is_withheld_is_no_rendering(user, archive, tmp_path):
    (path := tmp_path / "theirs.warc").write_bytes(warcs.response(URL, b"<title>Theirs</title>Ferns", 'ETag: "1"'))
    merge(user, path)
    unchanged = exchange(URL, "", "2026", kind=Kind.DOCUMENT, status=304, headers=(("ETag", '"1"'),))
    visit = archive.visits.by_uid(record_page(user, URL, unchanged, via=Via.PROXY).uid)
    with RenderingBrowser(Job(user, archive)) as running:
        assert "kept apart" in running.render(visit)
    assert archive.later_renderings.of(visit.id) is None


def test_the_background_leaves_the_end_of_the_quota_to_recording(user, archive, monkeypatch):
    record_page(user, URL, seen="2020", via=Via.PROXY)
    monkeypatch.setattr(quota, "quota_of", lambda *_: quota.used_bytes(archive) + 1)
    work(user, archive)
    assert archive.later_renderings.next_queued(0, 0) == 1


def test_a_visit_that_meets_a_fault_does_not_hold_up_the_older_ones(user, archive, monkeypatch):
    for path in ("older", "newer"):
        record_page(user, URL + path, seen="2020", via=Via.PROXY)
    monkeypatch.setattr(RenderingBrowser, "render", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        work(user, archive)
    assert archive.later_renderings.next_queued(0, 0) == 1
