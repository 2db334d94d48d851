"""What the recording browser's profile holds once the real `revoir browse` has ended."""

import signal

import pytest

from tests.support.browsers.desk import Desk
from tests.support.browsers.profiles import naming
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for
from tests.support.servers.site import Answer

pytestmark = needs_screen


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        yield desk


def marked_page(desk, name):
    headers = {"Cache-Control": "max-age=9999", "Set-Cookie": f"{name}cookie=1; Max-Age=9999"}
    desk.site[f"/{name}page"] = Answer(f"<title>{name}title</title><p>{name}body", headers=headers)
    return f"http://{name}.test:{desk.site.port}/{name}page"


def traces(desk, name):
    return {word for word in ("page", "title", "body", "cookie") if naming(desk.user.profile_path, name + word)}


def test_forgotten_excluded_and_paused_pages_are_gone_when_the_browser_exits(desk):
    desk.revoir("exclude", "zqxbank.test")
    desk.start("browse", *(marked_page(desk, name) for name in ("zqxkept", "zqxgone", "zqxbank")))
    desk.window("zqxbanktitle")
    desk.recorded(marked_page(desk, "zqxkept"))
    desk.recorded(marked_page(desk, "zqxgone"))
    desk.revoir("forget", "zqxgone.test", "--yes")
    desk.revoir("pause")
    desk.revoir("browse", marked_page(desk, "zqxpaused"))
    desk.window("zqxpausedtitle")
    desk.revoir("resume")
    assert desk.stop() == 0, desk.terminal
    assert naming(desk.user.home, "zqxgone") == []
    assert traces(desk, "zqxbank") == traces(desk, "zqxpaused") == {"cookie"}
    assert traces(desk, "zqxkept") == {"page", "title", "body", "cookie"}


def test_after_a_crash_it_happens_at_the_next_start_and_other_tabs_are_restored(desk):
    kept, gone = marked_page(desk, "zqxkept"), marked_page(desk, "zqxgone")
    desk.start("browse", kept, gone)
    desk.recorded(kept)
    desk.recorded(gone)
    desk.revoir("forget", "zqxgone.test", "--yes")
    desk.revoir("forget", "--during", "2001", "--yes", expect=1)  # Leaves the saved tabs only their addresses.
    wait_for(lambda: naming(desk.user.profile_path / "Default/Sessions", "zqxgonepage"))
    desk.stop(signal.SIGKILL)
    desk.start("browse")
    desk.recorded(kept, 2)
    assert naming(desk.user.home, "zqxgone") == []


def test_addresses_that_hold_a_secret_are_gone_when_the_browser_exits(desk):
    query, reset, fragment, session = (f"q7Zt4Lw9Xc2Vb8Nm5Kd3Hs6Rf1Gy0Pa{end}" for end in "ABCD")
    site, cached = f"http://zqxapp.test:{desk.site.port}", {"Cache-Control": "max-age=9999"}
    desk.site["/icon.svg"] = '<svg xmlns="http://www.w3.org/2000/svg"><rect width="5" height="5"/></svg>'
    paths = [
        f"/lab?token={query}",
        f"/reset/MQ/{reset}/",
        f"/back#access_token={fragment}",
        f"/files/{session}",
        "/end",
    ]
    for path, following in zip(paths, [*paths[1:], None], strict=True):
        going_on = f"<script>onload = () => setTimeout(() => location = '{following}', 300)</script>" * bool(following)
        headers = cached | {"Set-Cookie": f"id={session}; HttpOnly"}
        for served in (path.partition("#")[0], path.partition("?")[0]):
            desk.site[served] = Answer(f"<link rel=icon href=/icon.svg><p>Page{going_on}", headers=headers)
    desk.start("browse", marked_page(desk, "zqxkept"), site + paths[0])
    desk.recorded(f"{site}/end")
    assert desk.stop() == 0, desk.terminal
    assert [naming(desk.user.home, secret) for secret in (query, reset, fragment, session)] == [[]] * 4
    assert traces(desk, "zqxkept") == {"page", "title", "body", "cookie"}
