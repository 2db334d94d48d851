"""Recording into an encrypted archive, with a real browser."""

import pytest

from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import unlock
from revoir.web.server import Manager
from tests.support.browsers.browser import browser_script
from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import Revoir
from tests.support.servers.manager import Client
from tests.support.servers.site import Answer, Site

MARKER = "quixoticmarker"


def holding(folder, text):
    spellings = [text.encode(), text.encode("utf-16-le")]
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(spelling in path.read_bytes() for spelling in spellings)]


@needs_screen
def test_browsing_leaves_no_plain_trace_and_keeps_sign_ins(tmp_path, monkeypatch):
    monkeypatch.setenv("REVOIR_PASSPHRASE", "hushword")
    Revoir(tmp_path / "home")("encrypt")
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        headers = {"Cache-Control": "max-age=9999", "Set-Cookie": "signed_in_as=ann; Max-Age=9999"}
        desk.site[f"/{MARKER}"] = Answer(f"<title>{MARKER}</title><p>{MARKER}", headers=headers)
        url = desk.site.url(f"/{MARKER}")
        desk.start("browse", url)
        desk.recorded(url)
        assert desk.stop() == 0, desk.terminal
        assert holding(desk.user.home, MARKER) == holding(desk.user.home, "hushword") == []
        assert holding(desk.user.profile_path, "signed_in_as")


def test_record_it_now_hands_the_passphrase_to_its_child(user, tmp_path, monkeypatch):
    monkeypatch.setenv("REVOIR_BROWSER", str(browser_script(tmp_path)))
    with pytest.MonkeyPatch.context() as briefly:
        briefly.setenv("REVOIR_PASSPHRASE", "hushword")
        Revoir(user.home)("encrypt")
        unlock(user.archive_path)
    with Site() as site, Manager(user, port=0) as manager:
        site["/"] = f"<title>{MARKER}</title>"
        assert Client(manager.port, user.token()).post("/record", f"url={site.url()}").status == 303
    with Archive.open(user.archive_path) as archive:
        assert [page.title for page in archive.pages.list()] == [MARKER]
    assert holding(user.home, MARKER) == []
