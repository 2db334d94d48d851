"""Each way to record with a browser, and the browser in which its user then opens the viewer.

`recording` and `viewing` give a tab. When `recording` ends, the browser has quit and the archive has all that it sent.
"""

import base64
import hashlib
import ssl
from contextlib import contextmanager
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from revoir.home.extension_hosts import HostFiles
from tests.support.browsers.everyday import EverydayChromium, EverydayFirefox
from tests.support.browsers.running import Installation, viewer_address
from tests.support.browsers.sight.chromium_tab import ChromiumTab
from tests.support.browsers.sight.firefox_tab import FirefoxTab
from tests.support.command import wait_for

_TRUST = """Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB)
    .addCertFromBase64(arguments[0], "C,,")"""


class RecordingBrowser:
    def __init__(self, folder, playwright):
        self.folder, self.revoir, self._playwright = Path(folder), Installation(folder, playwright), playwright

    @contextmanager
    def recording(self):
        with self.revoir.browsing() as page:
            yield ChromiumTab(page)

    @contextmanager
    def viewing(self, url):
        with self._manager() as tab:
            tab.go(viewer_address(tab.url, url))
            yield tab

    @contextmanager
    def _manager(self):
        with self.revoir.viewing() as page:
            yield ChromiumTab(page)


class ChromiumExtension(RecordingBrowser):
    @contextmanager
    def recording(self, ca=None, sites=()):
        """It trusts these sites, since it caches nothing from one whose certificate's error is only ignored."""
        trust = f"--ignore-certificate-errors-spki-list={','.join(map(_key_hash, sites))}"
        # Playwright may wait for ever for a New Tab page that is still loading.
        flags = "--remote-debugging-port=0", trust, "about:blank"
        with _connected(EverydayChromium(self.folder, *flags)) as self.browser:
            port = (self.browser.profile / "DevToolsActivePort").read_text().split()[0]
            driven = self._playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
            yield ChromiumTab(driven.contexts[0].new_page())


class FirefoxExtension(RecordingBrowser):
    @contextmanager
    def recording(self, ca=None, sites=()):
        with _connected(EverydayFirefox(self.folder)) as self.browser:
            driver = self.browser.driver
            if ca:
                driver.in_chrome(_TRUST, "".join(ca.cert_pem.bytes().decode().splitlines()[1:-1]))
            opened = driver.call("WebDriver:NewWindow", type="tab", focus=True)
            driver.call("WebDriver:SwitchToWindow", handle=opened["handle"])
            yield FirefoxTab(driver)
            driver.call("Marionette:Quit")

    @contextmanager
    def _manager(self):
        with self.revoir.serving() as link, EverydayFirefox(self.folder / "viewer", extension=False) as browser:
            (tab := FirefoxTab(browser.driver)).go(link)
            yield tab


@contextmanager
def _connected(browser):
    """From when the set-up page would turn green, until the host has ended."""
    with browser:
        wait_for(lambda: any(one.state == "recording" for one in HostFiles(browser.user).connected()))
        host = browser.host()
        yield browser
    wait_for(lambda: _has_ended(host))


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _key_hash(site):
    certificate = x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", site.port)).encode())
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(key).digest()).decode()


EXTENSIONS = {"chromium": ChromiumExtension, "firefox": FirefoxExtension}
