"""Promise 5: no page, other extension or other user reaches the extension, its host or the archive."""

import json

from revoir.hosting.extension.folder import BrowserFamily, extension_id, files_for
from revoir.hosting.extension.registration import HOST_NAME
from tests.support.command import wait_for

# Gives the names of the attempts that got through.
ATTEMPTS = """(async ({id, base, files, host}) => {
  const runtime = () => (globalThis.browser ?? globalThis.chrome).runtime;
  const opened = (port) => new Promise((done, refused) => {
    port.onMessage.addListener(done);
    port.onDisconnect.addListener(() => refused(runtime().lastError));
    port.postMessage({ticket: 1, action: "status", text: ""});
  });
  const attempts = {
    message: () => runtime().sendMessage(id, {from: "attention", url: "http://forged.test/", payload: "{}"}),
    panel: () => opened(runtime().connect(id, {name: "panel"})),
    host: () => opened(runtime().connectNative(host)),
    ...Object.fromEntries(files.map((file) => [file, () => fetch(base + file)])),
  };
  const results = await Promise.allSettled(Object.values(attempts).map(async (attempt) => attempt()));
  return Object.keys(attempts).filter((_, at) => results[at].status === "fulfilled");
})"""


def attempts(browser):
    ours = extension_id(browser.family)
    base = f"chrome-extension://{ours}/"
    if browser.family is BrowserFamily.FIREFOX:
        base = browser.driver.in_chrome("return WebExtensionPolicy.getByID(arguments[0]).getURL()", ours)
    known = {"id": ours, "base": base, "files": [*files_for(browser.family)], "host": HOST_NAME}
    return f"{ATTEMPTS}({json.dumps(known)})"


def test_a_page_can_neither_speak_to_the_extension_nor_fetch_its_files(browser, site):
    site["/"] = "<p>Trying"
    browser.visit(site.url(), "Trying")
    assert browser.evaluate(attempts(browser)) == []
    assert browser.evaluate("Object.getOwnPropertyNames(window).filter((name) => /revoir|watched/i.test(name))") == []


def test_nor_can_another_extension_which_cannot_start_the_host_either(browser, site, tmp_path):
    is_firefox = browser.family is BrowserFamily.FIREFOX
    manifest = {
        "manifest_version": 3,
        "name": "Another",
        "version": "1",
        "permissions": ["nativeMessaging"],
        "host_permissions": ["<all_urls>"],
        "background": {"scripts": ["main.js"]} if is_firefox else {"service_worker": "main.js"},
    }
    if is_firefox:  # Its default policy would turn the report's address into https.
        manifest["content_security_policy"] = {"extension_pages": "script-src 'self'"}
    report = f"(got) => fetch('{site.url('/got')}', {{method: 'POST', body: JSON.stringify(got)}})"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "main.js").write_text(f"{attempts(browser)}.then({report})")
    hosts = browser.port.hosts_started()
    if is_firefox:
        browser.driver.call("Addon:Install", path=str(tmp_path), temporary=True)
    else:
        browser.driven.call("Extensions.loadUnpacked", path=str(tmp_path))
    [received] = wait_for(lambda: site.received, 30)
    assert (json.loads(received.body), browser.port.hosts_started()) == ([], hosts)
    assert browser.traces(b"forged.test", f":{site.port}/got".encode()) == []


def test_all_that_set_up_and_the_host_have_written_is_for_its_owner_only(browser):
    written = [browser.user.home, *browser.user.home.rglob("*"), *browser.folder.rglob(f"{HOST_NAME}.json")]
    assert browser.port.launcher in written
    assert [path for path in written if path.exists() and path.stat().st_mode & 0o077] == []
