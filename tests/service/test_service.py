"""The service as a process of its own: its life, and what its sources lose when it dies."""

import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from revoir.api.library import Library
from revoir.archive.check.verify import verify
from revoir.home.user import User
from revoir.model.errors import ServiceError
from revoir.model.moments import DAY, HOUR, MINUTE, SECOND, now
from revoir.model.values import Role, Via, Visit
from revoir.protocol import client, control, outbox
from revoir.protocol.address import address_of, mark_path, read_key
from revoir.protocol.calls import Job, in_service
from revoir.protocol.control import service_status, stop_service, user_status
from revoir.protocol.messages import Batch, Record
from revoir.record.recorder import Recorder
from revoir.service import server
from revoir.service.server import Service
from revoir.system.process_mark import marked_process
from tests.support.archives import everything_stored, exchange, record_page
from tests.support.command import wait_for
from tests.support.servers.service import background_work, service_in_a_process, service_on_a_thread, signal_service
from tests.support.servers.site import Answer, Site

SECRET = "k8Zq2mXw7Lp4Rt9Vb3Nc"


@pytest.fixture(autouse=True)
def real_process(monkeypatch, user):
    monkeypatch.setattr(client, "launch", service_in_a_process)
    yield
    stop_service(user.home)


def record(recorder, number, body=b"<p>fern", **more):
    recorder.visit(visit := Visit(f"https://a.test/{number}", number + 1, Via.BROWSER))
    recorder.exchange(exchange(visit.url, body, **more), visit, Role.SOURCE)


def test_it_starts_when_needed_and_ends_by_itself(user, revoir):
    revoir("list")
    assert revoir.json("service", "status")["running"] is False
    with Recorder(user):
        assert revoir.json("service", "status")["archives"]["default"]["sources"] == 1
    path = Path(address_of(user.home, read_key(user.home)))
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]
    wait_for(lambda: not path.parent.exists())
    assert revoir.json("service", "status")["running"] is False


def test_the_files_are_still_once_the_last_client_has_ended(user, tmp_path):
    record_page(user, "https://a.test/")
    assert not service_status(user.home).users
    assert not list(user.archive_path.parent.glob("*-wal"))
    assert service_status(shutil.copytree(user.home, tmp_path / "copy")) is None


def test_clients_that_start_together_share_one(user):
    with ThreadPoolExecutor(4) as threads:
        recorders = list(threads.map(lambda _: Recorder(User(user.home)), range(4)))
    assert user_status(user).sources == 4
    for recorder in recorders:
        recorder.close()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_source_loses_nothing_when_the_service_ends(user, archive, number):
    told = []
    with Recorder(user, told.append) as recorder:
        for page in range(600):
            record(recorder, page, os.urandom(5_000_000 if page % 200 == 90 else 2000))
            if page % 200 == 100:
                wait_for(lambda: user_status(user).sources)
                pid = signal_service(user.home, number)
                wait_for(lambda pid=pid: (found := service_status(user.home)) and found.pid != pid)
    assert (recorder.lost, told, list(verify(archive))) == (0, [], [])
    assert [(page.visits, page.problem) for page in archive.pages.list()] == [(1, None)] * 600
    assert archive.database.value("SELECT count(*) FROM exchanges") == 600


FATAL = """
import os, sys
from revoir.record.intake.writes import Writes
from revoir.service.__main__ import main
real = Writes.exchange
Writes.exchange = lambda self, one, *rest: os._exit(0) if one.request.url.endswith("/1") else real(self, one, *rest)
main()
"""


def test_a_value_that_kills_the_service_is_the_only_one_lost(user, archive, monkeypatch):
    monkeypatch.setattr(client, "python_command", lambda _, home: [sys.executable, "-c", FATAL, home])
    told = []
    with Recorder(user, told.append) as recorder:
        for page in range(3):
            record(recorder, page)
        wait_for(lambda: recorder.is_idle)
    assert recorder.lost == 1 and "not recorded" in told[0]
    assert [bool(archive.exchanges.last(f"https://a.test/{page}")) for page in range(3)] == [True, False, True]


def test_the_next_service_knows_the_secrets_of_the_last(user):
    with Recorder(user) as recorder:
        record(recorder, 0, f"<p>before {SECRET}")
        recorder.flush()
        recorder.typed_password(SECRET, "https://a.test/")
        recorder.flush()
        signal_service(user.home)
        record(recorder, 1, f"<p>after {SECRET}")
    stored = everything_stored(user)
    assert b"before" in stored and b"after" in stored
    assert SECRET.encode() not in stored


def test_a_frozen_service_holds_up_no_caller_and_is_reported(user, archive, monkeypatch):
    monkeypatch.setattr(outbox, "_SILENCE_SECONDS", 0.5)
    told = []
    with Recorder(user, told.append) as recorder:
        pid = signal_service(user.home, signal.SIGSTOP)
        try:
            record(recorder, 0)
            wait_for(lambda: told)
            assert "does not answer" in user_status(user).problem
        finally:
            os.kill(pid, signal.SIGCONT)
        wait_for(lambda: told[-1] == "Recording has resumed.")
    assert "does not answer" in told[0]
    assert archive.pages.count() == 1


def test_stop_ends_a_suspended_service_whose_queue_has_filled(user, revoir):
    record_page(user, "https://a.test/")
    pid, refusal = signal_service(user.home, signal.SIGSTOP), 0
    try:
        while not refusal:
            with socket.socket(socket.AF_UNIX) as caller:
                caller.setblocking(False)
                refusal = caller.connect_ex(address_of(user.home, read_key(user.home)))
        with pytest.raises(ServiceError, match="does not answer"):
            client.connect_if_running(user, Record(), seconds=0.1)
        revoir("service", "stop")
        wait_for(lambda: not Path(f"/proc/{pid}").exists())
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


DEAF = """
from revoir.service import server
from revoir.service.__main__ import main
server.Service._accept, server.LINGER_SECONDS = lambda *_: None, 60
main()
"""


def test_stop_kills_a_service_that_hangs_but_not_from_a_copy_of_its_home(user, tmp_path, monkeypatch):
    monkeypatch.setattr(control, "_FROZEN_SECONDS", 1)
    home = user.home / "other"
    with subprocess.Popen([sys.executable, "-c", DEAF, home]) as process:
        wait_for(lambda: (home / "service.key").exists() and os.path.exists(address_of(home, read_key(home))))
        assert marked_process(mark_path(home)) == process.pid
        assert marked_process(mark_path(shutil.copytree(home, tmp_path / "copy"))) is None
        assert stop_service(home)
        assert process.wait() == -signal.SIGKILL
    assert not stop_service(home)
    shutil.rmtree(Path(address_of(home, read_key(home))).parent)


def test_a_source_follows_an_archive_that_is_put_back_from_a_backup(user, revoir, tmp_path):
    record_page(user, "https://old.test/")
    shutil.copytree(folder := user.archive_path.parent, tmp_path / "backup")
    with Recorder(user) as recorder:
        pid = signal_service(user.home, signal.SIGSTOP)
        folder.rename(tmp_path / "replaced")
        (tmp_path / "backup").rename(folder)
        os.kill(pid, signal.SIGCONT)
        wait_for(lambda: (found := service_status(user.home)) and found.pid != pid)
        record(recorder, 0)
    assert {page["url"] for page in revoir.json("list")} == {"https://old.test/", "https://a.test/0"}


def test_a_client_that_stalls_within_a_message_does_not_keep_the_service(user, monkeypatch):
    monkeypatch.setattr(client, "launch", service_on_a_thread)
    monkeypatch.setattr(server, "_STALL_SECONDS", 1)
    with closing(client.connect(user, Record())) as channel:
        channel.send(Batch(large_bodies=1))
        wait_for(lambda: user_status(user).sources)
        assert stop_service(user.home)


def test_a_deleted_socket_is_replaced(user, archive):
    with Recorder(user) as recorder:
        pid = service_status(user.home).pid
        os.unlink(address_of(user.home, read_key(user.home)))
        wait_for(lambda: (found := service_status(user.home)) and found.pid != pid)
        record(recorder, 0)
    assert archive.pages.count() == 1


def test_it_takes_nothing_from_the_environment_of_whoever_started_it(user, monkeypatch):
    names = ("https_proxy", "HTTP_PROXY", "SSL_CERT_FILE", "REVOIR_SMTP_PASSWORD", "REVOIR_PASSPHRASE", "TZ")
    for name in names:
        monkeypatch.setenv(name, "marker")
    with Recorder(user):
        assert b"marker" not in Path(f"/proc/{service_status(user.home).pid}/environ").read_bytes()


def test_thinning_spares_today_whatever_the_zone_of_whoever_started_it(user, archive, monkeypatch):
    minute = now() // MINUTE * MINUTE - SECOND
    for age in (3 * DAY + 1, 3 * DAY, 22 * HOUR + 1, 22 * HOUR, 0):
        record_page(user, "https://a.test/", seen=minute - age)
    stop_service(user.home)
    user.change_settings(thinning=["a.test all of today, hourly"])
    monkeypatch.setenv("TZ", f"XXX+{datetime.now(UTC).hour}")  # The day has just begun there.
    with background_work(user):
        wait_for(lambda: next(archive.pages.list()).visits < 5)
    assert next(archive.pages.list()).visits == 4


def test_it_does_not_keep_a_low_limit_on_open_files_from_whoever_started_it(user):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
    try:
        with Recorder(user):
            assert resource.prlimit(service_status(user.home).pid, resource.RLIMIT_NOFILE)[0] > 256
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)


def test_it_does_without_the_temporary_folder_of_whoever_started_it(user, archive, tmp_path, monkeypatch):
    tempfile.gettempdir()  # This process keeps its own.
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with Recorder(user) as recorder:
        record(recorder, 0, os.urandom(5_000_000))
        recorder.flush()
        folder.rmdir()
        record(recorder, 1, os.urandom(5_000_000))
    assert [page.problem for page in archive.pages.list()] == [None, None]


def test_a_password_is_learnt_while_there_is_no_room(user):
    with Recorder(user) as recorder:
        record(recorder, 0, os.urandom(3_000_000))
        recorder.flush()
        user.change_settings(quota="1MB")
        wait_for(lambda: recorder.problem)
        recorder.typed_password(SECRET, "https://a.test/")
        recorder.flush()
        user.change_settings(quota="1GB")
        wait_for(lambda: not recorder.problem)
        record(recorder, 1, f"<p>after {SECRET}")
    stored = everything_stored(user)
    assert b"after" in stored and SECRET.encode() not in stored


def test_a_check_that_is_under_way_does_not_undo_a_stop(user):
    may_answer = threading.Event()

    def slow_after_the_first(_):
        may_answer.wait(30 * (len(site.received) > 1))
        return Answer("<li>Ferns")

    with Site() as site, Library(user) as library:
        site["/mine"] = site["/all"] = slow_after_the_first
        library.add_rule((site.url("/mine"), "li"), (site.url("/all"), "li"))
        library.watch_rules()
        wait_for(lambda: len(site.received) > 1)
        process = Path(f"/proc/{service_status(user.home).pid}")
        stop_service(user.home)
        may_answer.set()
        wait_for(lambda: not process.exists())
        assert service_status(user.home) is None


def test_a_stream_that_was_forgotten_while_open_stays_out_after_a_restart(user, archive):
    stream = exchange("https://a.test/events", b"data: fern\n\n", seen=now())
    with Recorder(user) as recorder, Library(user) as library:
        recorder.piece(stream, None, 0)
        recorder.flush()
        library.forget(library.plan_forget("a.test"))
        stop_service(user.home)
        recorder.exchange(stream)
        recorder.ended(stream)
    assert archive.database.value("SELECT count(*) FROM exchanges") == 0


FATAL_SWEEP = """
import os
from revoir.record.privacy.late_secrets import LateSecrets
from revoir.service.__main__ import main
LateSecrets.finish = lambda self: os._exit(0)
main()
"""


def test_a_last_sweep_for_secrets_that_never_ends_is_reported(user, monkeypatch):
    monkeypatch.setattr(client, "python_command", lambda _, home: [sys.executable, "-c", FATAL_SWEEP, home])
    monkeypatch.setattr(outbox, "_CLOSING_SECONDS", 0)
    told = []
    with Recorder(user, told.append) as recorder:
        recorder.typed_password(SECRET, "https://a.test/")
        recorder.flush()
    assert "may not all be removed" in told[0]


def test_recording_goes_on_while_a_stop_waits_for_a_long_job(user, archive):
    has_begun, may_end = threading.Event(), threading.Event()

    @in_service
    def long_job(job: Job) -> None:
        has_begun.set()
        may_end.wait(30)

    def serve():
        with service:
            is_listening.set()
            service.run()

    service, is_listening = Service(user.home), threading.Event()
    with ThreadPoolExecutor(2) as threads:
        threads.submit(serve)
        is_listening.wait(30)
        job = threads.submit(long_job, user)
        has_begun.wait(30)
        service.stop()
        for page in range(3):
            with Recorder(user) as recorder:
                record(recorder, page)
        assert archive.pages.count() == 3 and not job.done()
        may_end.set()
    job.result()
