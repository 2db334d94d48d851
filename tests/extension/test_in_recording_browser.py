"""The recording browser, with the extension in its profile."""

import os
from contextlib import suppress
from unittest import mock

import psutil

from revoir.hosting.extension.folder import BrowserFamily
from revoir.hosting.extension.installing import ExtensionSetup
from revoir.model.values import Via
from tests.support.browsers.browser import browser_script
from tests.support.browsers.desk import Desk
from tests.support.browsers.screen import needs_screen
from tests.support.command import wait_for


def has_host(pid):
    with suppress(psutil.Error):
        return any("revoir.hosting.extension.host" in one.cmdline() for one in psutil.Process(pid).children(True))


@needs_screen
def test_the_extension_stands_by_and_a_page_is_one_visit(tmp_path):
    with Desk(tmp_path) as desk:
        desk.user.change_settings(introduced=True)
        setup = ExtensionSetup(desk.user)
        with mock.patch.dict(os.environ, HOME=str(tmp_path), XDG_CONFIG_HOME=""):
            setup.install_extension(desk.user.profile_path)
        extension = setup.extension_path(BrowserFamily.CHROME)
        browser_script(tmp_path, "--ozone-platform=x11", f"--load-extension={extension}")
        desk.start("browse")
        wait_for(lambda: has_host(desk.process.pid), 30)
        url, _ = desk.open("Once")
        desk.recorded(url)
        assert desk.stop() == 0
        assert ([visit.via for visit in desk.visits(url)], desk.site.hits("/Once")) == ([Via.BROWSER], 1)
