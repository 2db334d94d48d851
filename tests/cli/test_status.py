import json
import subprocess
import sys

import pytest

from revoir.api.upkeep.status import Monitoring
from revoir.home.mode import Modes
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments.parsing import parse_moment
from revoir.record.recorder import Recorder

_RECORDER = """
from revoir.home.user import User
from revoir.record.recorder import Recorder
import pathlib, sys
recorder = Recorder(User(pathlib.Path(sys.argv[1])))
print(flush=True)
input()
"""


@pytest.fixture
def monitoring(user):
    with Monitoring(user) as opened:
        yield opened


def test_status_tells_of_another_process(user, revoir):
    with Recorder(user) as recorder:
        recorder.report_error("It broke.")
        Modes(user).enter("192.0.2.1", Snapshot(parse_moment("1996")))
        recorder.flush()
        running = json.loads(revoir("status", "--json").stdout)
    assert (running["state"], running["problem"], running["live"]) == ("recording", None, True)
    assert running["snapshots"]["192.0.2.1"].startswith("1996-12-31T23:59:59")
    assert running["disk_bytes"] > 0
    text = revoir("status").stdout.decode()
    assert text.startswith("No recorder running\nProxy: live\n") and "1 time: It broke." in text
    assert json.loads(revoir("status", "--json", "--clear-errors").stdout)["errors"] == []


def test_a_killed_recorder_is_not_running(user, monitoring):
    command = [sys.executable, "-c", _RECORDER, user.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert monitoring.status().state == "recording"
        process.kill()
    assert monitoring.status().state == "no-recorder"
    assert list(user.folder.glob("recorder-*")) == []


def test_damaged_files_are_part_of_the_answer(user, monitoring):
    with Recorder(user) as recorder:
        (user.folder / "settings.toml").write_text("paused = ")
        (user.folder / "past.json").write_text("{")
        assert not recorder.allows("https://a.test/")
        status = monitoring.status()
    assert (status.state, monitoring.proxy_modes().this_computer, status.live) == ("stopped", "unknown", False)
    assert "settings.toml" in status.problem
