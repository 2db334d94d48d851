"""Import and export through the library, and the import as one of the service's sources."""

import io
import random
import shutil

import pytest

from revoir.api.transfer import Transfer
from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import ArchiveError, BadInputError, NotStoredError
from revoir.model.gaps import Cause
from revoir.model.http.body import Body
from revoir.model.values import Kind, Request, Role, Via, Visit
from revoir.protocol import client
from revoir.protocol.control import stop_service, user_status
from revoir.protocol.feed import Feed
from revoir.record.intake import writer_thread
from revoir.record.recorder import Recorder
from tests.formats.lists.test_bookmarks import EXPORT
from tests.formats.test_har import entry, har
from tests.support import warcs
from tests.support.archives import everything_stored, exchange, record_page
from tests.support.merging import dump
from tests.support.servers.service import service_in_a_process, signal_service

SITE = "https://a.test/"
TOKEN = "q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0PaE"


@pytest.fixture
def transfer(user):
    with Transfer(user) as opened:
        yield opened


def import_into(user, *files, **options):
    with Transfer(user) as transfer:
        return transfer.import_files(*(io.BytesIO(one) if isinstance(one, bytes) else one for one in files), **options)


def crawl(pages):
    records = [warcs.response(SITE + "film", random.Random(1).randbytes(5_000_000), "Content-Type: font/woff")]
    for number in range(pages):
        url, date = f"{SITE}{number}", f"2020-05-01T10:{number // 60:02}:{number % 60:02}Z"
        records.append(
            warcs.response(url, f"<title>{number} {TOKEN}</title><img src={number}.png>".encode(), date=date)
        )
        records.append(warcs.request(url, f"Referer: {SITE}{number - 50}", date=date))
        records.append(warcs.response(f"{url}.png", b"%d" % number, "Content-Type: image/png", date=date))
    return b"".join([*records, warcs.request(SITE, f"Authorization: Bearer {TOKEN}"), warcs.response(SITE, b"<p>End")])


def test_pages_go_out_and_come_in_with_progress(user, transfer, tmp_path):
    record_page(user, SITE, "<title>One</title>")
    record_page(user, "https://b.test/")
    assert transfer.plan_export().pages == 2
    assert ".html" in [one.ending for one in transfer.plan_export(SITE).formats]
    steps = []
    file = transfer.export(str(tmp_path / "a.zip"), where="site is a.test", progress=lambda *step: steps.append(step))
    assert (file.pages, file.size, steps[-1]) == (1, (tmp_path / "a.zip").stat().st_size, (1, 1))
    steps.clear()
    good, bad = import_into(User(tmp_path / "other"), file.path, b"", progress=lambda *step: steps.append(step))
    assert (good.tally.new_visits, good.problem, bad.problem) == (1, None, "it is empty.")
    assert steps == sorted(steps) and steps[-1][1] == file.size
    with pytest.raises(NotStoredError):
        transfer.export(tmp_path / "b.zip", "https://c.test/")


def test_an_export_neither_starts_the_service_nor_passes_on_what_was_signed_in(user, transfer, tmp_path, monkeypatch):
    asked = Request(SITE, headers=(("Cookie", f"session={TOKEN}"),))
    record_page(user, SITE, exchange(SITE, "<p>Mine", request=asked, kind=Kind.DOCUMENT))
    stop_service(user.home)
    monkeypatch.setattr(client, "launch", None)
    with pytest.raises(BadInputError, match="only you could see"):
        transfer.export(tmp_path / "a.wacz")
    with pytest.raises(NotStoredError):
        transfer.export(tmp_path / "a.wacz", review=lambda plan: plan.signed_in == 1)
    assert not (tmp_path / "a.wacz").exists()
    assert transfer.export(tmp_path / "a.wacz", without_signed_in=False).pages == 1


def test_progress_can_stop_an_import(user, archive):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_into(user, EXPORT, progress=stop)
    assert not archive.pages.count()


def test_an_import_works_in_a_pause_and_does_not_count_as_recording(user, revoir):
    seen = []
    import_into(
        user, EXPORT, on_file=lambda _: seen.append((user_status(user).imports, revoir.json("status")["state"]))
    )
    assert seen == [(1, revoir.json("status")["state"])]
    user.change_settings(paused=True)
    assert import_into(user, har(entry(SITE, "<p>One")))[0].tally.new_visits == 1


def test_an_import_raises_if_the_archive_stays_locked(user, archive, monkeypatch):
    monkeypatch.setattr(writer_thread, "_BUSY_MS", 10)
    monkeypatch.setattr(writer_thread, "_CLOSING_SECONDS", 0.1)
    with archive.database.transaction(), pytest.raises(ArchiveError, match=r"not imported to its end: .* locked"):
        import_into(user, EXPORT)
    assert not archive.pages.count()


def test_the_media_limit_holds_until_it_is_raised_but_not_for_revoirs_own_files(user, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MEDIA_BYTES_PER_VISIT", 1000)
    clips = [entry(f"{SITE}{name}", name * 600, "video/mp4", page="1") for name in "ab"]
    files = (
        har(entry(SITE, "<p>One", page="1"), *clips),
        warcs.response(SITE + "c", b"c" * 1001, "Content-Type: audio/ogg"),
    )
    for _ in range(2):
        results = import_into(user, *files)
        assert [(one.tally.gaps, "media_limits" in one.tally.remarks[0]) for one in results] == [(1, True)] * 2
    assert [one.url for one in warcs.exchanges(archive) if one.error and one.error.cause is Cause.OVER_MEDIA_LIMIT] == [
        SITE + "c",
        SITE + "b",
    ]
    user.change_settings(media_limits={"a.test": 2000})
    assert [one.tally.gaps for one in import_into(user, *files)] == [0, 0]
    for name in ("all.zip", "all.warc"):
        with Transfer(user) as transfer:
            transfer.export(tmp_path / name, without_signed_in=False)
        import_into(other := User(tmp_path / f"from-{name}"), tmp_path / name)
        assert all(clip in everything_stored(other) for clip in (b"a" * 600, b"b" * 600, b"c" * 1001))


def test_half_a_large_body_that_a_crash_left_is_removed(user, archive):
    next(archive.bodies.stage(Body(bytes(5_000_000))))
    import_into(user, EXPORT)
    assert dump(user)["bodies"] == []


def test_settings_that_break_end_an_import(user):
    def spoil(done, total):
        (user.folder / "settings.toml").write_text("nonsense")

    with pytest.raises(ArchiveError, match="not imported to its end"):
        import_into(user, crawl(150), progress=spoil)


def test_a_recorder_waits_behind_one_short_transaction_at_most(user, archive, monkeypatch):
    store, lengths = writer_thread.WriterThread._store_batch, []
    monkeypatch.setattr(
        writer_thread.WriterThread, "_store_batch", lambda self: lengths.append(len(self._tasks)) or store(self)
    )
    with Recorder(user) as recorder:

        def record(done, total):
            if done == total and not archive.exchanges.last("https://live.test/"):
                recorder.visit(visit := Visit("https://live.test/", 1, Via.BROWSER))
                recorder.exchange(exchange(visit.url, "<p>Live"), visit, Role.SOURCE)
                recorder.flush()

        import_into(user, crawl(400), progress=record)
    assert 100 < max(lengths) <= 202 and archive.pages.count() == 402


@pytest.mark.parametrize("ending", ["warc", "zip"])
def test_killing_the_service_changes_nothing(user, tmp_path, monkeypatch, ending):
    file, calm = crawl(300), User(tmp_path / "calm")
    if ending == "zip":
        import_into(origin := User(tmp_path / "origin"), file)
        with Transfer(origin) as transfer:
            file = transfer.export(tmp_path / "all.zip").path
    Archive.open(calm.archive_path).close()
    shutil.copytree(calm.home, user.home)  # Stand-ins depend on the archive's key.
    [expected] = import_into(calm, file)
    send, sent, killed = Feed._send_unsent, [], []

    def send_and_kill(feed, channel):
        send(feed, channel)
        sent.append(None)
        if len(sent) in (4, 7):
            killed.append(signal_service(user.home))

    monkeypatch.setattr(client, "launch", service_in_a_process)
    monkeypatch.setattr(Feed, "_send_unsent", send_and_kill)
    try:
        [result] = import_into(user, file)
    finally:
        stop_service(user.home)
    assert len(set(killed)) == 2 and dump(user) == dump(calm)
    assert (result.problem, result.tally.visits, result.tally.exchanges) == (None, 301, expected.tally.exchanges)
    assert TOKEN.encode() not in everything_stored(user)
