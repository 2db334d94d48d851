"""The extension's toolbar button and its real panel, in either everyday browser."""

import contextlib
import json

from revoir.browser.cdp import CdpError
from revoir.hosting.extension.folder import BrowserFamily, extension_id
from tests.support.command import wait_for

_FIREFOX_ACTION = f"""
  const {{ ExtensionParent }} = ChromeUtils.importESModule("resource://gre/modules/ExtensionParent.sys.mjs");
  const {{ extension }} = WebExtensionPolicy.getByID({extension_id(BrowserFamily.FIREFOX)!r});
  const button = ExtensionParent.apiManager.global.browserActionFor(extension);
  const popup = [...extension.views].find((view) => view.viewType === "popup");
"""


class Toolbar:
    @contextlib.contextmanager
    def panel(self):
        """Opens it, and closes it unless it has closed itself."""
        self.open()
        try:
            wait_for(lambda: self.evaluate("document.getElementById('state')?.textContent") not in (None, "Revoir"))
            yield self
        finally:
            self.close()

    def text(self, selector="body"):
        """As far as it is shown."""
        return self._with(selector, "found?.checkVisibility() ? found.innerText : ''")

    def shows(self, text, selector="body"):
        try:
            return wait_for(lambda: text in self.text(selector), 20)
        except Exception as error:
            raise AssertionError(f"{text!r} is not in {self.text()!r}") from error

    def value(self, selector):
        return self._with(selector, "found.type == 'checkbox' ? found.checked : found.value")

    def click(self, selector):
        wait_for(lambda: self._with(selector, "found?.checkVisibility()"))
        self._with(selector, "(found.focus(), found.click())")

    def type(self, selector, text):
        wait_for(lambda: self._with(selector, "found.checkVisibility()"))
        self._with(selector, f"(found.value += {json.dumps(text)}, found.dispatchEvent(new Event('input')))")

    def _with(self, selector, expression):
        return self.evaluate(f"((found) => {expression})(document.querySelector({json.dumps(selector)}))")


class ChromiumToolbar(Toolbar):
    def __init__(self, browser):
        self._driven, self._browser, self._popup = browser.driven, browser, None

    def look(self):
        """The button's title and badge."""
        return self._in_background("""chrome.tabs.query({active: true, lastFocusedWindow: true}).then(([{id: tabId}]) =>
          Promise.all([chrome.action.getTitle({tabId}), chrome.action.getBadgeText({tabId})]))""")

    def open(self):
        wait_for(lambda: self._in_background("chrome.action.openPopup().then(() => true, () => false)"))
        self.attach()

    def attach(self):
        self._popup = self._driven.attach(wait_for(self._popups)[0])

    def close(self):
        for target in self._popups():
            with contextlib.suppress(CdpError):
                self._driven.call("Target.closeTarget", targetId=target)
        wait_for(lambda: not self._popups())

    def evaluate(self, expression):
        return self._driven.evaluate(self._popup, expression)

    def take_tab(self, part):
        """Waits for a tab whose address has this in it, closes it, and gives its address and title."""

        def loaded():
            return [tab for tab in self._targets() if part in tab["url"] and "Revoir" in tab["title"]]

        [tab] = wait_for(loaded, 40)
        self._driven.call("Target.closeTarget", targetId=tab["targetId"])
        return tab["url"], tab["title"]

    def _targets(self):
        return self._driven.call("Target.getTargets")["targetInfos"]

    def _popups(self):
        return [target["targetId"] for target in self._targets() if target["url"].endswith("/panel/panel.html")]

    def _in_background(self, expression):
        session = self._driven.attach(wait_for(self._browser.background)["targetId"])
        try:
            return self._driven.evaluate(session, expression)
        finally:
            self._driven.call("Target.detachFromTarget", sessionId=session.id)


class FirefoxToolbar(Toolbar):
    def __init__(self, browser):
        self._driver = browser.driver

    def look(self):
        """The button's title and badge."""
        return self._run("""const {title, badgeText} = button.action.getContextData(gBrowser.selectedTab);
          return [title, badgeText]""")

    def open(self):
        self._run("button.triggerAction(window)")

    def close(self):
        self._run("popup?.xulBrowser.closest('panel')?.hidePopup()")
        wait_for(lambda: self._run("return !popup"))

    def evaluate(self, expression):
        script = """return popup?.xulBrowser.browsingContext.currentWindowGlobal.getActor("MarionetteCommands")
          .executeScript(arguments[0], [], {sandboxName: null, newSandbox: true, timeout: 20000})"""
        return self._run(script, f"return {expression}")

    def take_tab(self, part):
        """Waits for a tab whose address has this in it, closes it, and gives its address and title."""
        script = """const tab = gBrowser.tabs.find(({linkedBrowser, label}) =>
            linkedBrowser.currentURI.spec.includes(arguments[0]) && label.includes("Revoir"));
          const found = tab && [tab.linkedBrowser.currentURI.spec, tab.label];
          if (tab) gBrowser.removeTab(tab);
          return found"""
        return tuple(wait_for(lambda: self._run(script, part), 40))

    def _run(self, script, *arguments):
        return self._driver.in_chrome(_FIREFOX_ACTION + script, *arguments)


def toolbar_of(browser):
    return (FirefoxToolbar if browser.family is BrowserFamily.FIREFOX else ChromiumToolbar)(browser)
