"""A site that leaves a marker in every store of a browser's profile, and a search for those."""

from pathlib import Path

from tests.support.command import wait_for
from tests.support.servers.site import Answer

STORE = Path(__file__).with_name("site_data_store.js").read_text()
READ_BACK = Path(__file__).with_name("site_data_read.js").read_text()
_CACHED = {"Cache-Control": "max-age=9999"}


def naming(folder, word):
    """The files that hold the word, or are named after it."""
    spellings = (word.encode(), word.encode("utf-16-le"))
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(
        str(path) for path in found if word in str(path) or any(map(path.read_bytes().__contains__, spellings))
    )


def serve_marked_site(site, name):
    """Returns the URL of its page."""
    html = f"<title>{name}title</title><link rel=icon href=/{name}.svg><p>{name}body<script src=/{name}.js></script>"
    site[f"/{name}page"] = Answer(html, headers=_CACHED)
    site[f"/{name}.js"] = Answer(f"var {name}script;" + "function f() {}" * 200, "text/javascript", headers=_CACHED)
    site[f"/{name}.svg"] = '<svg xmlns="http://www.w3.org/2000/svg"><rect width="5" height="5"/></svg>'
    site[f"/{name}.sw.js"] = f"onmessage = (event) => event.source.postMessage('{name}worker')"
    return f"http://{name}.localhost:{site.port}/{name}page"


def browse_and_store(browser, url):
    tab = browser.attach(browser.call("Target.createTarget", url=url)["targetId"])
    wait_for(lambda: browser.evaluate(tab, "document.title && document.readyState === 'complete'"))
    browser.evaluate(tab, STORE)
