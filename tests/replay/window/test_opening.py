"""The ways a user opens the window: the command, and the manager's buttons."""

import subprocess

import pytest

from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.browsers.browser import browser_script
from tests.support.browsers.screen import Screen, needs_screen
from tests.support.command import Revoir, wait_for
from tests.support.servers.manager import Client

URL = "https://a.test/"


def profiles(user):
    return set(user.folder.glob("*/profile"))


@pytest.fixture
def client(user):
    for year in ("2001", "2002", "2003"):
        record_page(user, f"{URL}{year}", f"<title>Year {year}</title>", year, title=f"<b>Year {year}")
    with Manager(user, port=0) as manager:
        yield Client(manager.port, user.token())


def test_the_command_lists_gaps_and_clears_up_after_a_crash(user, tmp_path):
    record_page(user, URL, "<img src=lost.png>")
    revoir = Revoir(user.home, REVOIR_BROWSER=str(browser_script(tmp_path, "--headless")))

    def run_until_gap(end):
        with revoir.start("open", URL, "--interactive", stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any(line.startswith(f"missing: {URL}lost.png") for line in process.stderr)
            finally:
                end(process)
            process.communicate()
        return process.returncode

    run_until_gap(subprocess.Popen.kill)
    assert profiles(user)
    assert run_until_gap(subprocess.Popen.terminate) == 0
    assert not profiles(user)


def test_the_command_needs_a_stored_page(user, revoir):
    record_page(user, URL, seen="2002")
    assert b"needs the URL" in revoir("open", "--interactive", expect=2).stderr
    assert b"was not seen" in revoir("open", URL, "--interactive", "--at", "2001", expect=1).stderr


def test_a_sequence_is_chosen_by_time_or_by_its_first_visit(client):
    def years(query):
        text = client.navigate(f"/sequence?{query}").text
        return [year for year in (2001, 2002, 2003) if f"&lt;b&gt;Year {year}" in text]

    assert years("from=2001&to=2002") == [2001, 2002]
    assert years("visit=2") == [2002, 2003]
    assert client.navigate("/sequence?from=nonsense").status == 400
    assert client.post("/sequence", "from=2010").status == 404
    assert client.post("/sequence", "from=2001&play=on&seconds=0").status == 400


def test_the_viewers_button_reports_a_browser_that_cannot_start(client, monkeypatch):
    monkeypatch.setenv("REVOIR_BROWSER", "no-such-browser")
    assert 'action="/window"' in client.navigate("/visits/1").text
    assert "not an executable" in client.post("/window", "visit=1").text


@needs_screen
def test_the_manager_plays_a_sequence_until_the_user_closes_the_window(user, client, tmp_path, monkeypatch):
    with Screen() as screen:
        monkeypatch.setenv("DISPLAY", screen.display)
        monkeypatch.setenv("REVOIR_BROWSER", str(browser_script(tmp_path, "--ozone-platform=x11")))
        assert client.post("/sequence", "from=2002&play=on&seconds=1").status == 204
        window = screen.window("^Year 2003")
        wait_for(lambda: screen.xdotool("windowfocus", window, "key", "ctrl+shift+w") or not profiles(user))
