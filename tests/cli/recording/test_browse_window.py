"""A day's browsing in one real window, beside a running `revoir serve`."""

import re
import subprocess
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from revoir.home.managers import DEFAULT_PORT
from revoir.model.values import Via, Window
from tests.support.archives import everything_stored
from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for

pytestmark = needs_screen


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Desk(tmp_path_factory.mktemp("desk")) as desk:
        desk.user.change_settings(introduced=True)
        with desk.revoir.start("serve", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                server.stdout.readline()  # It has the usual port now, or has found that something else does.
                desk.start()
                wait_for(lambda: "/sign-in" in desk.terminal)
                yield desk
            finally:
                server.terminate()
        assert desk.stop() == 0
        assert "fault in" not in desk.terminal and "Traceback" not in desk.terminal


def test_bare_revoir_opens_a_manager_of_its_own_and_does_not_record_it(desk):
    desk.screen.window("^Pages.*Revoir - ")
    url, _ = desk.open("First")
    desk.recorded(url)
    assert f":{DEFAULT_PORT}/" not in desk.terminal
    assert not [page for page in desk.archive.pages.list() if "127.0.0.1" in page.url]


def test_a_typed_address_is_recorded_with_the_window_it_was_seen_in(desk):
    before, window = desk.open("Before")
    desk.recorded(before)
    desk.screen.xdotool("windowsize", "--sync", window, 900, 700, "windowmove", "--sync", window, 120, 80)
    url = desk.page("Typed")
    desk.screen.type_address(window, url)
    visit = wait_for(lambda: (visit := desk.recorded(url)).title == "Typed" and visit)
    assert (visit.window, visit.led_by) == (Window(120, 80, 900, 700), None)
    assert b"Text of Typed" in desk.revoir("cat", url, "--rendered").stdout
    assert desk.site.hits("/Typed") == 1


def test_a_clicked_link_names_the_visit_that_led_to_it(desk):
    target = desk.page("Target")
    url, window = desk.open("Links", f'<a href="{target}" target="_blank" style="position:fixed;inset:0">go</a>')
    leader = desk.recorded(url)
    desk.screen.click(window, 300, 400)
    assert desk.recorded(target).led_by == leader.id


def test_dwell_time_grows_only_while_the_tab_is_in_front(desk):
    def dwell(url):
        return sum(visit.dwell_seconds for visit in desk.visits(url))

    def watch(url):
        before = dwell(url)
        wait_for(lambda: dwell(url) > before + 0.8)

    behind, _ = desk.open("Behind")
    watch(behind)
    front, window = desk.open("Front")
    watch(front)
    watch(front)  # By now the last of the other tab's time is stored.
    left_at = dwell(behind)
    watch(front)
    assert dwell(behind) == left_at
    desk.screen.press(window, "ctrl+Prior")
    watch(behind)


def test_a_second_browse_opens_every_url_in_the_same_window(desk):
    urls = [desk.page("One"), desk.page("Two")]
    assert b"already running" in desk.revoir("browse", "--from-desktop", "--", *urls).stderr
    wait_for(lambda: [desk.recorded(url).title for url in urls] == ["One", "Two"])
    assert wait_for(lambda: desk.screen.windows(" - ")) == [desk.window("Two")]


def test_record_it_now_in_the_manager_opens_a_tab(desk):
    url = desk.page("Wanted")
    manager = re.search(r"http://[\d.:]+", desk.terminal)[0]
    signed_in = {"Authorization": f"Bearer {desk.user.token()}"}
    build_opener(ProxyHandler({})).open(
        Request(f"{manager}/record", urlencode({"url": url}).encode(), signed_in)
    ).close()
    desk.window("Wanted")
    assert desk.recorded(url).via is Via.BROWSER


def test_a_private_window_leaves_no_trace(desk):
    public, window = desk.open("Public")
    desk.recorded(public)
    desk.site["/Hushed.js"] = "document.title = 'Hushed'"
    url = desk.page("Hushed-page", '<script src="/Hushed.js"></script>')
    desk.screen.press(window, "ctrl+shift+n")
    private = desk.screen.window("Incognito|InPrivate|Private")
    desk.screen.type_address(private, url)
    desk.window("Hushed")
    # A link from another app must not land in the private window, and shows that recording has caught up.
    after, ordinary = desk.open("Afterwards")
    desk.screen.press(private, "ctrl+shift+w")
    wait_for(lambda: not desk.screen.windows("^Hushed"))
    desk.recorded(after)
    assert ordinary == window
    stored = everything_stored(desk.user)
    assert b"Text of Afterwards" in stored
    assert b"Hushed" not in stored and "Hushed" not in desk.terminal


def test_nothing_is_recorded_between_pause_and_resume(desk):
    desk.revoir("pause")
    try:
        desk.open("Unrecorded")
    finally:
        desk.revoir("resume")
    url, _ = desk.open("Resumed")
    desk.recorded(url)
    assert b"Unrecorded" not in everything_stored(desk.user)


def test_a_locked_archive_stalls_no_page_and_the_user_is_told(desk):
    _, window = desk.open("Unlocked")
    url = desk.page("Locked", "<script>onkeydown = (event) => (document.title = 'Key ' + event.key)</script>")
    with desk.archive.write():
        desk.screen.type_address(window, url)
        desk.window("Locked")
        desk.window("Recording has stopped")
        assert "Recording has stopped" in desk.terminal
        wait_for(lambda: desk.screen.xdotool("key", "k") or desk.screen.windows("^Key k"))  # It has the keyboard.
        assert not desk.visits(url)
    desk.recorded(url)
    wait_for(lambda: not desk.screen.windows("^Recording has stopped"))
    assert "Recording has resumed" in desk.terminal
