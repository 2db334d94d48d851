"""Every way that the recording browser starts for the first time, and ends."""

import os
import signal
import time

import pytest

from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for
from tests.support.servers.site import Site

pytestmark = needs_screen

EDIT_ON_KEY = (
    "<script>onkeydown = ({key}) => key == 'k' && (document.title = document.body.innerText = 'Edited')</script>"
)


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        yield desk


def browser_pid(desk):
    return int(os.readlink(desk.user.profile_path / "SingletonLock").rpartition("-")[2])


def press_ctrl_c(desk, _window):
    os.killpg(desk.process.pid, signal.SIGINT)  # A terminal signals the whole foreground group.


def terminate(desk, _window):
    desk.process.terminate()


def close_window(desk, window):
    desk.screen.press(window, "ctrl+shift+w")


@pytest.mark.parametrize("end", [press_ctrl_c, terminate, close_window])
def test_ending_stores_the_last_change_and_exits_0(desk, end):
    url = desk.page("Draft", EDIT_ON_KEY)
    desk.start("browse", url)
    desk.recorded(url)
    window = desk.window("Draft")
    desk.screen.click(window, 300, 400)
    wait_for(lambda: desk.screen.press(window, "k") or desk.screen.windows("^Edited"))
    end(desk, desk.window("Edited"))
    assert desk.process.wait(60) == 0, desk.terminal
    assert b"Edited</body>" in desk.revoir("cat", url, "--rendered").stdout
    assert not desk.screen.windows(" - ")
    assert not (desk.user.folder / "browse.unfinished").exists()
    assert "fault in" not in desk.terminal and "Traceback" not in desk.terminal


def test_tabs_come_back_after_the_browser_or_revoir_is_killed(desk):
    def saved_in_session(name):
        return any(name.encode() in file.read_bytes() for file in desk.user.profile_path.glob("*/Sessions*/Session_*"))

    def find_tab(name):
        """A restored tab may load only when it is shown."""

        def next_tab():
            desk.screen.press(desk.screen.window(" - "), "ctrl+Next")
            return desk.screen.windows(f"^{name} - ")

        wait_for(next_tab)

    desk.user.change_settings(introduced=True)
    first, second = desk.page("First"), desk.page("Second")
    desk.start("browse", first)
    desk.recorded(first)
    wait_for(lambda: saved_in_session("/First"))
    os.kill(browser_pid(desk), signal.SIGKILL)
    assert desk.process.wait(60) == 2
    assert "crashed or was killed" in desk.terminal

    desk.start("browse", second)
    desk.recorded(second)
    find_tab("First")
    desk.recorded(first, count=2)
    assert "tabs are restored" in desk.terminal
    assert desk.stop(signal.SIGKILL) == -signal.SIGKILL
    desk.revoir("verify", "--deep")

    desk.start("browse")
    desk.window("Pages.*")
    find_tab("First")
    desk.recorded(first, count=3)
    find_tab("Second")
    desk.recorded(second, count=2)
    assert b"Text of Second" in desk.revoir("cat", second).stdout
    assert {page.url for page in desk.archive.pages.list()} == {first, second}


def test_a_first_run_from_the_desktop_explains_itself_and_takes_exclusions(desk):
    with Site("bank.test") as bank:
        desk.start("browse", "--from-desktop", "--", desk.page("Clicked"))
        window = desk.window("Welcome to Revoir")
        desk.screen.focus(window)
        wait_for(lambda: desk.screen.shows_anything((300, 400, 800, 600)))

        def is_answered():
            """Keys are lost until the field has the focus, which comes after the page is drawn."""
            if not desk.user.settings().introduced:
                for text in ("bank.test", "bank.test\n"):
                    desk.screen.xdotool("key", "ctrl+a")
                    desk.screen.xdotool("type", text)
                time.sleep(2)
            return desk.user.settings().introduced

        wait_for(is_answered)
        assert {"bank.test", "1password.com"} <= set(map(str, desk.user.settings().exclusions))

        statement = desk.page("Statement", site=bank)
        desk.screen.type_address(desk.window("Clicked"), statement)
        desk.window("Statement")
        assert desk.stop() == 0
    assert [page.url for page in desk.archive.pages.list()] == [desk.site.url("/Clicked")]
