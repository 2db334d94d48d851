"""The library's topic for setting the extension up."""

from pathlib import Path

import jinja2
from msgspec import Struct

from revoir.api.base import Topic
from revoir.home.extension_hosts import HostFiles
from revoir.home.user import COMMON
from revoir.hosting.browsing.first_run import introduction
from revoir.hosting.extension.folder import BrowserFamily, packed, unpacked, write_if_changed
from revoir.hosting.extension.registration import family_of, register, unregister
from revoir.model.errors import BadInputError, BrowserError
from revoir.system.files import write_private
from revoir.system.native_hosts import FoundBrowser, browser_with_profile, found_browsers, sandbox_remarks

_EXTENSIONS_PAGES = {"Edge": "edge://extensions", "Brave": "brave://extensions"}
_ENCRYPTED = (
    "The archive is encrypted, and a browser cannot ask for its passphrase. Keep it in the system keyring with "
    "`revoir encrypt --keyring`, or run `revoir service unlock` after each login."
)
_ENDINGS = {BrowserFamily.CHROME: "zip", BrowserFamily.FIREFOX: "xpi"}


class ExtensionInstalled(Struct, frozen=True):
    """`steps` are what is left to do, under each browser's name. `page` shows them, and which browser has connected."""

    steps: dict[str, list[str]]
    page: Path


class ExtensionSetup(Topic):
    def plan_install_extension(self, profile: Path | None = None) -> list[str]:
        """The browsers that `install_extension` would register with. It raises if there is none."""
        return list(dict.fromkeys(browser.name for browser in self._browsers(profile)))

    def install_extension(self, profile: Path | None = None) -> ExtensionInstalled:
        """Lets the extension record for this home and user, in the browsers under HOME.

        `profile` is one more user-data folder of Chrome, Chromium, Edge or Brave.
        """
        browsers = self._browsers(profile)
        remarks = [*sandbox_remarks(), *([_ENCRYPTED] if self.is_encrypted else [])]
        for folder in sorted(register(self.user, browsers)):
            remarks.append(f"Until now the extension recorded into {folder}. From now on it records into this archive.")
        steps = {name: self._steps(name) for name in dict.fromkeys(browser.name for browser in browsers)}
        files = HostFiles(self.user)
        write_private(page := files.folder / "setup.html", self._page(steps, remarks).encode(errors="replace"))
        files.tell_setup_page()
        for remark in remarks:
            self._remark(remark)
        return ExtensionInstalled(steps, page)

    def remove_extension(self) -> bool:
        """Undoes `install_extension`. Browsers that are open stop recording. False if it was not installed."""
        return unregister(self.user)

    def extension_path(self, browser: str) -> Path:
        """The folder of the unpacked extension for `chrome` or `firefox`, ready to load."""
        return unpacked(self.user.home.absolute(), _family(browser))

    def pack_extension(self, browser: str, folder: Path | None = None) -> Path:
        """Writes the file that the store of `chrome` or `firefox` takes, by default in the working folder."""
        family = _family(browser)
        path = (folder or Path()).absolute() / f"revoir-{family}.{_ENDINGS[family]}"
        write_if_changed(path, packed(family))
        return path

    def _browsers(self, profile: Path | None) -> list[FoundBrowser]:
        if self.user.name == COMMON:
            raise BadInputError("the extension cannot record into the common archive. Run this as one of its members.")
        if profile and profile.is_file():
            raise BadInputError(f"{profile} is a file. Give the folder that the browser is given as --user-data-dir.")
        if profile and (profile / "Preferences").exists() and (profile.parent / "Local State").exists():
            profile = profile.parent  # The browser's own pages name this one, within the user-data folder.
        if browsers := [*found_browsers(), *([browser_with_profile(profile.absolute())] if profile else [])]:
            return browsers
        advice = "Install Firefox, Chrome, Chromium, Edge or Brave, start it once, and run this again."
        raise BrowserError("\n".join([f"no browser was found under {Path.home()}. {advice}", *sandbox_remarks()]))

    def _steps(self, browser: str) -> list[str]:
        folder = self.extension_path(family := family_of(browser))
        if family is BrowserFamily.CHROME:
            return [
                f"Open `{_EXTENSIONS_PAGES.get(browser, 'chrome://extensions')}`, and turn on Developer mode.",
                f"Click Load unpacked, and choose the folder `{folder}`",
            ]
        return [
            "Open `about:debugging#/runtime/this-firefox`, and click Load Temporary Add-on.",
            f"Choose `{folder / 'manifest.json'}`",
            "Firefox drops it when it quits, since it is not signed. To keep it in Firefox ESR, Developer Edition or "
            "Nightly, set `xpinstall.signatures.required` to false in `about:config`, and open "
            f"`{self.pack_extension(family, folder.parent)}`",
        ]

    def _page(self, steps: dict[str, list[str]], remarks: list[str]) -> str:
        """It has the look of the recording browser's notices."""
        loaders = [jinja2.PackageLoader(f"revoir.hosting.{name}", "assets") for name in ("extension", "browsing")]
        template = jinja2.Environment(loader=jinja2.ChoiceLoader(loaders), autoescape=True).get_template("setup.html")
        paragraphs = introduction(self.user, is_for_extension=True)
        return template.render(steps=steps, remarks=remarks, paragraphs=paragraphs)


def _family(browser: str) -> BrowserFamily:
    if browser not in tuple(BrowserFamily):
        raise BadInputError("the browser is chrome, which also stands for Chromium, Edge and Brave, or firefox.")
    return BrowserFamily(browser)
