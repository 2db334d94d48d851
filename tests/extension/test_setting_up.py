"""From `revoir extension install` to a browser that records, after an upgrade, with the page that turns green."""

import pytest

from revoir.api.upkeep.status import Monitoring
from revoir.home.extension_hosts import HostFiles
from tests.support.browsers.everyday import EverydayBrowser, EverydayChromium, EverydayFirefox
from tests.support.command import wait_for

FIREFOX_PERMISSIONS = """
const [verb, id, done] = arguments;
const { ExtensionPermissions } = ChromeUtils.importESModule("resource://gre/modules/ExtensionPermissions.sys.mjs");
const all = { permissions: [], origins: ["<all_urls>", "http://*/*", "https://*/*"] };
ExtensionPermissions[verb](id, all, WebExtensionPolicy.getByID(id).extension).then(done);
"""


class FromAnOlderRelease:
    """Its folder holds an extension that this host would refuse."""

    def install(self):
        folder = super().install()
        (folder / "background/revision.js").write_text('export const REVISION = "older";')
        link = folder / "background/link.js"
        link.write_text(link.read_text().replace("const PROTOCOL = ", "const PROTOCOL = -"))
        return folder


class OlderChromium(FromAnOlderRelease, EverydayChromium):
    name = "Chromium"

    def _start(self, extension):
        """Whoever loads a folder by hand has Developer mode on."""
        (self.profile / "Default").mkdir()
        (self.profile / "Default/Preferences").write_text('{"extensions": {"ui": {"developer_mode": true}}}')
        super()._start(extension)


class OlderFirefox(FromAnOlderRelease, EverydayFirefox):
    name = "Firefox"


class FirefoxForGood(EverydayFirefox):
    """A temporary add-on is granted more than one that is installed from a file."""

    preferences = EverydayFirefox.preferences | {"xpinstall.signatures.required": False}

    def _add(self, extension):
        self.id = self.driver.call("Addon:Install", path=str(extension.parent / "revoir-firefox.xpi"), temporary=False)

    def change_access(self, verb):
        self.driver.call("Marionette:SetContext", value="chrome")
        self.driver.call("WebDriver:ExecuteAsyncScript", script=FIREFOX_PERMISSIONS, args=[verb, self.id])
        self.driver.call("Marionette:SetContext", value="content")


def shown(browser, name):
    return browser.evaluate(f"document.querySelector('[data-browser={name}]').textContent")


@pytest.mark.parametrize("kind", [OlderChromium, OlderFirefox], ids=["chromium", "firefox"])
def test_an_unpacked_extension_follows_an_upgrade_and_the_page_turns_green(kind, tmp_path, site):
    site["/"] = "<p>Recorded"
    with kind(tmp_path) as browser:
        browser.go(browser.installed.page.as_uri())
        wait_for(lambda: "Connected, and recording" in shown(browser, kind.name), 30)
        browser.visit(site.url(), "Recorded")

        launcher = HostFiles(browser.user).launcher
        launcher.write_text("#!/bin/sh\nexec /gone/python\n")
        browser.go(browser.installed.page.as_uri())
        wait_for(lambda: not browser.host())
        wait_for(lambda: "Not connected" in shown(browser, kind.name))
        EverydayBrowser.install(browser)
        browser.go(browser.installed.page.as_uri())
        wait_for(lambda: "Connected, and recording" in shown(browser, kind.name), 30)


def test_firefox_grants_all_sites_at_a_normal_install_and_their_loss_is_told(tmp_path, site):
    site["/"] = "<p>Recorded"
    with FirefoxForGood(tmp_path) as browser, Monitoring(browser.user) as monitoring:
        browser.visit(site.url(), "Recorded")
        browser.change_access("remove")
        assert "read all sites" in wait_for(lambda: monitoring.status().problem, 30)
        browser.change_access("add")
        wait_for(lambda: monitoring.status().state == "recording", 30)
        browser.visit(site.url(), "Recorded")
