import pytest

from revoir.model.gaps import Cause, Gap
from revoir.record.tap.network import buffers
from tests.support.command import wait_for
from tests.support.servers.site import Answer

TEXT = "<title>日本語</title><p>日本語".encode("shift_jis")  # A tab's own buffer would give it as UTF-8.


@pytest.mark.parametrize("is_ever_quiet", [True, False])
def test_a_much_used_tab_joins_the_durable_buffer_anew_and_loses_nothing(browser, site, monkeypatch, is_ever_quiet):
    monkeypatch.setattr(buffers, "_NAVIGATIONS", 2)
    monkeypatch.setattr(buffers, "_NAVIGATIONS_IF_NEVER_QUIET", 1000 if is_ever_quiet else 2)
    polling = b"" if is_ever_quiet else b"<script>setInterval(() => fetch('/poll'), 100)</script>"
    site["/poll"] = "Nothing new"
    site["/page"] = lambda _: Answer(TEXT + polling, "text/html; charset=shift_jis")
    tab, asked, switched = browser.run(browser.tap.open("about:blank")), [], []
    send = tab.session.send

    def noting(method, **params):
        switched.extend([params["enableDurableMessages"]] if method == "Network.enable" else [])
        send(method, **params)

    monkeypatch.setattr(tab.session, "send", noting)
    tab.session.on("Network.requestWillBeSent", lambda event: event["type"] == "Document" and asked.append(event))
    urls = [site.url(f"/page?{number}") for number in range(5)]
    for number, url in enumerate(urls, 1):
        browser.run(tab.navigate(url))
        assert browser.archive.bodies.read(wait_for(lambda url=url: stored(browser, url)).body.id) == TEXT + polling
        wait_for(lambda number=number: len(switched) >= number // 2 * 2)
    assert switched[:4] == [False, True] * 2
    assert browser.call("Network.getResponseBody", tab.session, requestId=asked[0]["requestId"])["body"]
    browser.run(tab.navigate("about:blank"))


def stored(browser, url):
    browser.recorder.flush()
    return browser.archive.exchanges.last(url)


def script_added(browser, site, url, *, is_durable=True):
    site["/"] = "<body>"
    tab = browser.open(site.url("/"))
    if not is_durable:
        browser.call("Network.enable", tab.session, **buffers._DURABLE, enableDurableMessages=False)
    browser.evaluate(tab.session, f"document.body.appendChild(document.createElement('script')).src = '{url}'")
    found = browser.exchange(site.url("/"), url)
    return found.error or browser.archive.bodies.read(found.body.id)


@pytest.mark.parametrize(
    ("charset", "script", "gap"),
    [
        ("shift_jis", "// 日本語".encode("shift_jis"), Gap(Cause.REENCODED)),
        ("iso-8859-2", "// šé".encode("iso-8859-2"), None),
        ("utf-8", b"// caf\xe9 x", Gap(Cause.ONLY_DECODED)),
    ],
)
def test_text_that_missed_the_durable_buffer_is_as_it_came_or_a_gap(browser, site, charset, script, gap):
    site["/script.js"] = Answer(script, f"text/javascript; charset={charset}")
    assert script_added(browser, site, site.url("/script.js"), is_durable=False) == (gap or script)


def test_a_browser_that_no_longer_knows_the_durable_buffer_is_noticed(browser, monkeypatch):
    tab = browser.run(browser.tap.open("about:blank"))
    assert not browser.run(buffers.lacks_durable_buffer(tab.session))
    monkeypatch.setattr(buffers, "_PROBE", {"aParameterThatHasGone": "neither true nor false"})
    assert browser.run(buffers.lacks_durable_buffer(tab.session))
