"""Recording goes on when the browser restarts itself, and when it outlives its last window, as it does on macOS."""

import subprocess
import time

import pytest

from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for

pytestmark = needs_screen


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        yield desk


def open_window(desk, profile, name):
    """The running browser takes over the command line."""
    flags = ["--no-sandbox", f"--user-data-dir={desk.user.profile_path}", f"--profile-directory={profile}"]
    command = [desk.folder / "test-browser", *flags, desk.page(name)]
    subprocess.run(command, env={"DISPLAY": desk.screen.display, "HOME": desk.folder}, capture_output=True, timeout=30)
    return desk.window(name)


def test_recording_goes_on_after_the_last_window_has_closed(desk):
    desk.start("browse", url := desk.page("First"))
    desk.recorded(url)
    open_window(desk, "Profile 2", "Other")  # Here, this is what keeps the process alive.
    desk.screen.press(desk.window("First"), "ctrl+shift+w")
    wait_for(lambda: not desk.screen.windows("^First"))
    time.sleep(3)  # Nothing tells that a profile has not been unloaded.
    typed = desk.page("Typed")
    desk.screen.type_address(open_window(desk, "Default", "Reopened"), typed)
    desk.recorded(typed)
    open_window(desk, "Profile 2", "Another")
    desk.revoir("browse", handed := desk.page("Handed"))
    wait_for(lambda: desk.visits(handed) or "could not be opened" in desk.terminal)
    assert desk.visits(handed), desk.terminal
    assert "not its other profiles" in desk.terminal
    assert not desk.visits(desk.site.url("/Other"))


def test_a_browser_that_restarts_itself_is_recorded_again_with_its_tabs(desk):
    kept = desk.page("Kept")
    desk.start("browse", kept)
    desk.recorded(kept)
    desk.screen.type_address(desk.open("Left")[1], "chrome://restart")
    wait_for(lambda: "restarted" in desk.terminal or desk.process.poll() is not None)
    assert desk.process.poll() is None, desk.terminal
    desk.recorded(desk.open("Later")[0])
    # A restored tab may load only when it is shown.
    wait_for(lambda: desk.screen.press(desk.screen.window(" - "), "ctrl+Next") or len(desk.visits(kept)) == 2)
    desk.screen.press(desk.screen.window(" - "), "ctrl+shift+w")
    assert desk.process.wait(60) == 0, desk.terminal
