"""Snapshot mode in real Chromium: what the user sees, and what pages cannot."""

import socket
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments import Moment, now
from revoir.model.values import Kind, Request
from revoir.web.server import Manager
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.browsers.browser import REAL_BROWSER, TEST_FLAGS
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site

SHARED = {"Access-Control-Allow-Origin": "*"}
# Each way in which a page might learn something of a URL. It gives the ways that worked.
TRY_TO_READ = """async base => {
    const load = (tag, src, referrerPolicy) => new Promise((onload, onerror) =>
        document.body.append(Object.assign(document.createElement(tag), {referrerPolicy, onload, onerror, src})));
    const text = async options => {
        if (await (await fetch(base + '/mail', options)).text() !== 'private') throw 0;
    };
    const learned = new Set();
    for (const referrerPolicy of ['origin', 'no-referrer']) {
        const ways = {
            fetch: () => text({referrerPolicy}),
            header: () => text({referrerPolicy, headers: {'Accept-Datetime': 'Thu, 01 Jan 1998 00:00:00 GMT'}}),
            disguise: () => text({referrerPolicy, headers: {'Upgrade-Insecure-Requests': '1'}}),
            image: () => load('img', base + '/face.svg', referrerPolicy),
            script: () => load('script', base + '/me.js', referrerPolicy),
            frame: async () => {
                const {target} = await load('iframe', base + '/', referrerPolicy);
                if (!target.contentWindow.length) throw 0;
            },
        };
        for (const [name, way] of Object.entries(ways)) await way().then(() => learned.add(name), () => {});
    }
    return [...learned].sort();
}"""

READ_OWN_ORIGIN = """async paths => {
    const learned = [], asTab = {'Upgrade-Insecure-Requests': '1', Accept: 'text/html'};
    for (const path of paths) {
        for (const options of [{}, {referrer: '/'}, {referrer: ''}, {headers: asTab}, {headers: asTab, referrer: ''}])
            learned.push(await fetch(path, options).then(answer => answer.text(), () => ''));
        const frame = Object.assign(document.createElement('iframe'), {src: path});
        await new Promise(onload => document.body.append(Object.assign(frame, {onload})));
        learned.push(frame.contentDocument?.body.innerText ?? '');
    }
    return learned.filter(text => text.includes('private'));
}"""


def picture(width):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="9"/>'


def record_bank(user, origin):
    signed_in = (("Referer", f"{origin}/"), ("Cookie", "session=1"))
    bodies = {"/mail": "private", "/face.svg": picture(9), "/me.js": "var me = 'private'"}
    components = {
        path: exchange(
            origin + path, body, at("1996") + 1, headers=SHARED, request=Request(origin + path, "GET", signed_in)
        )
        for path, body in bodies.items()
    }
    record_page(user, f"{origin}/", "<p>Bank<iframe></iframe>", "1996", components=components)


def switch_to(user, moment):
    Modes(user).enter(THIS_COMPUTER, Snapshot(Moment(at(moment))))


def only_loopback(port):
    return f"--proxy-server=127.0.0.1:{port}", "--proxy-bypass-list=*;<-loopback>"


def only_test_names(port):
    """Browsers say less about a request to these than about one to loopback."""
    choice = f'dnsDomainIs(host, ".test") ? "PROXY 127.0.0.1:{port}" : "DIRECT"'
    script = f"function FindProxyForURL(_, host) {{ return {choice} }}"
    return (f"--proxy-pac-url=data:application/x-ns-proxy-autoconfig,{quote(script)}",)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium


@contextmanager
def tab_through_proxy(chromium, user, routing, first_url):
    """Signs in as a user would, once. Playwright's own way would turn the cache off."""
    with Proxied(user) as proxy:
        flags = [*(flag for flag in TEST_FLAGS if flag != "--no-proxy-server"), *routing(proxy.port)]
        with chromium.launch(executable_path=REAL_BROWSER, args=flags) as browser:
            tab = browser.new_context().new_page()
            session = tab.context.new_cdp_session(tab)
            login = {"response": "ProvideCredentials", "username": "default", "password": user.token()}

            def send(method, **params):
                return lambda event: session.send(method, {"requestId": event["requestId"], **params})

            session.on("Fetch.requestPaused", send("Fetch.continueRequest"))
            session.on("Fetch.authRequired", send("Fetch.continueWithAuth", authChallengeResponse=login))
            session.send("Fetch.enable", {"handleAuthRequests": True, "patterns": [{"resourceType": "Document"}]})
            tab.goto(first_url)
            session.send("Fetch.disable")
            yield tab


def test_each_moment_gives_what_was_seen_then(chromium, user, archive):
    views, moments, before = [("A", 1), ("B", 1), ("A", 1), ("A", 2), ("C", 3)], [], now()

    def seen():
        return tab.inner_text("p"), tab.evaluate("document.images[0].naturalWidth")

    with Site() as site, Site() as images, tab_through_proxy(chromium, user, only_loopback, site.url("/hi")) as tab:
        for text, width in views:
            html = f'<p>{text}</p><img src="{images.url("/i.svg")}"><a href="{site.url("/next")}">Next</a>'
            site["/"] = Answer(html, headers={"ETag": f'"{text}"', "Cache-Control": "no-cache"})
            site["/next"] = f"After {text}"
            images["/i.svg"] = Answer(
                picture(width), "image/svg+xml", headers={"ETag": f'"{width}"', "Cache-Control": "no-cache"}
            )
            tab.goto(site.url())
            assert seen() == (text, width)
            tab.click("a")
            expect(tab.locator("body")).to_have_text(f"After {text}")
            moments.append(now())
        wait_for(lambda: [page.visits for page in archive.pages.spellings(site.url("/next"))] == [len(views)])
        site.stop()
        images.stop()
        for moment, view in zip(moments, views, strict=True):
            switch_to(user, moment)
            tab.goto(site.url())
            assert seen() == view
            tab.click("a")
            expect(tab.locator("body")).to_have_text(f"After {view[0]}")
        switch_to(user, before)
        assert tab.goto(site.url()).status == 404
        expect(tab.locator("body")).to_contain_text("not seen")
        Modes(user).go_live(THIS_COMPUTER)
        assert tab.goto(site.url()).status == 502  # Nothing was left in the cache.


def test_a_live_page_can_neither_switch_nor_read(chromium, user):
    with Site() as site, Site() as bank, Manager(user, port=0) as manager:
        record_bank(user, bank.origin)
        record_bank(user, site.origin)
        site["/"] = "<p>Live"
        commands = [
            f"{start}{command}{end}{bank.origin.removeprefix('http://')}/mail"
            for command in ("date=1997", "first", "index", "search=bank")
            for start, end in (
                ("http://#", "#"),
                ("http://%23", "%23"),
                (site.url("/#"), "#"),
                (site.url("/http://%23"), "%23"),
            )
        ]
        for number, command in enumerate(commands):
            site[f"/to/{number}"] = Answer(status=302, headers={"Location": command})
        targets = [*commands, *(site.url(f"/to/{number}") for number in range(len(commands)))]
        targets += [f"http://127.0.0.1:{manager.port}{path}" for path in ("/past", "/go?address=%23search=bank%23")]
        with tab_through_proxy(chromium, user, only_loopback, site.url()) as tab:
            answers = tab.evaluate(
                """([urls, options]) => Promise.all(urls.flatMap(url => options.map(option =>
                    fetch(url, option).then(answer => answer.text(), () => ''))))""",
                [targets, [{}, {"method": "POST", "mode": "no-cors", "body": "moment=1997"}]],
            )
            assert set(answers) == {"", "<p>Live", "gone"}
            for number in range(0, len(commands), 4):
                with tab.context.new_page() as other, pytest.raises(Error, match="ERR_INVALID_REDIRECT"):
                    other.goto(site.url(f"/to/{number}"))
            assert tab.evaluate(TRY_TO_READ, bank.origin) == tab.evaluate(TRY_TO_READ, site.origin) == []
            assert Modes(user).all() == {}

            switch_to(user, "1997")  # The tab stays open.
            assert tab.evaluate(TRY_TO_READ, bank.origin) == tab.evaluate(TRY_TO_READ, site.origin) == []
            for url in (bank.url(), bank.url("/never"), site.url()):
                with tab.expect_popup() as opening:
                    tab.evaluate("url => { window.popup = open(url) }", url)
                opening.value.wait_for_load_state()
                tab.wait_for_function("popup.closed")


def test_what_is_fresh_in_the_cache_does_not_reach_the_past(chromium, user):
    with Site() as site, Site() as cdn:
        images = [site.url("/i.svg"), cdn.url("/i.svg")]
        html = "".join(f'<img src="{url}">' for url in images)
        site["/"] = Answer(f"Today{html}", headers={"Cache-Control": "max-age=3600"})
        site["/i.svg"] = cdn["/i.svg"] = Answer(picture(2), "image/svg+xml", headers={"Cache-Control": "max-age=999"})
        record_page(user, site.url(), f"Then{html}", "1996", components=dict.fromkeys(images, picture(1)))
        with tab_through_proxy(chromium, user, only_loopback, site.url("/hi")) as first:

            def widths(tab):
                return tab.evaluate("[...document.images].map(image => image.naturalWidth)")

            def new_tab():
                tab = first.context.new_page()
                tab.goto(site.url())
                return tab

            live = new_tab()
            assert (widths(live), widths(new_tab())) == ([2, 2], [2, 2])
            assert (site.hits("/i.svg"), cdn.hits("/i.svg")) == (1, 1)
            switch_to(user, "1997")
            live.goto(site.url())
            for past in (live, new_tab()):
                assert (past.inner_text("body"), widths(past)) == ("Then", [1, 1])
            Modes(user).go_live(THIS_COMPUTER)
            assert widths(new_tab()) == [2, 2]


@pytest.mark.parametrize(("routing", "host"), [(only_test_names, "bank.test"), (only_loopback, "127.0.0.1")])
@pytest.mark.parametrize("live_path", ["/", "/live"])
def test_a_live_tab_cannot_read_its_own_origins_past(chromium, user, monkeypatch, routing, host, live_path):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: resolve("127.0.0.1", *rest, **named))
    with Site(host) as site:
        own = Request(site.url("/mail"), "GET", (("Referer", site.url()),))
        mail = exchange(own.url, "private mail", at("1996") + 1, kind=Kind.API, request=own)
        script = "fetch('/mail').then(answer => answer.text()).then(text => document.title = text)"
        html = f"<a href=/old>private link</a><script>{script}</script>"
        record_page(user, site.url(), html, "1996", components={"mail": mail})
        record_page(user, site.url("/old"), "<p>private page", "1996")
        record_page(user, site.url("/album"), seen="1996", components={site.url("/me.svg"): "private picture"})
        site[live_path] = Answer("<p>Live", headers={"Cross-Origin-Opener-Policy": "same-origin"})
        with tab_through_proxy(chromium, user, routing, site.url(live_path)) as live:
            switch_to(user, "1997")
            past = live.context.new_page()
            past.goto(site.url())
            expect(past).to_have_title("private mail")
            assert live.evaluate(READ_OWN_ORIGIN, ["/", "/old", "/mail", "/album", "/me.svg"]) == []
            past.click("a")
            expect(past.locator("p")).to_have_text("private page")
            assert (past.url, live.evaluate(READ_OWN_ORIGIN, ["/", "/old", "/mail"])) == (site.url("/old"), [])
            with live.expect_popup() as opening:
                live.evaluate("() => { window.popup = open('/old') }")
            if routing is only_loopback:  # Browsers part a pop-up from its opener only at a secure origin.
                live.wait_for_function("popup.closed")
            else:
                with live.context.expect_page() as parted:
                    opening.value.click("text=in a new tab")
                expect(parted.value.locator("p")).to_have_text("private page")
                assert ":7388/" in opening.value.url


def test_a_service_worker_stands_aside_until_the_web_is_live_again(chromium, user):
    def comes_to_show(text):
        """Chromium looks for an update once a page has been quiet for a while."""
        wait_for(lambda: tab.reload().text() == text or tab.wait_for_timeout(2500))

    with Site() as site:
        site["/"] = "<script>navigator.serviceWorker.register('/worker.js')</script>"
        site["/worker.js"] = "skipWaiting(); onfetch = event => event.respondWith(new Response('Today'))"
        record_page(user, site.url(), "Then", "1996")
        with tab_through_proxy(chromium, user, only_loopback, site.url()) as tab:
            comes_to_show("Today")
            switch_to(user, "1997")
            comes_to_show("Then")
            Modes(user).go_live(THIS_COMPUTER)
            comes_to_show("Today")


@pytest.mark.parametrize(
    ("routing", "bank", "news", "cdn"),
    [
        (only_test_names, "http://bank.test", "http://news.test", "http://cdn.test"),
        (only_loopback, "http://bank.localhost", "http://news.localhost", "http://cdn.localhost"),
    ],
)
def test_a_page_of_the_past_gets_only_what_it_loaded(chromium, user, routing, bank, news, cdn):
    def asked(url, body, by, **fields):
        return exchange(url, body, at("1996") + 2, request=Request(url, "GET", (("Referer", by),)), **fields)

    record_bank(user, bank)
    components = [
        asked(f"{cdn}/a.css", f"@import '{cdn}/b.css';", f"{news}/"),
        asked(f"{cdn}/b.css", "p { width: 7px }", f"{cdn}/a.css"),
        asked(f"{cdn}/data.json", "42", f"{news}/", headers=SHARED),
        exchange(f"{cdn}/hidden.svg", picture(5), at("1996") + 2),
    ]
    html = f'<link rel=stylesheet href="{cdn}/a.css"><p>News</p><img referrerpolicy=no-referrer src="{cdn}/hidden.svg">'
    record_page(user, f"{news}/", html, "1996", components=dict(enumerate(components)))
    switch_to(user, "1997")
    with tab_through_proxy(chromium, user, routing, f"{bank}/") as tab:
        assert tab.evaluate(TRY_TO_READ, bank) == ["disguise", "fetch", "frame", "header", "image", "script"]
        tab.goto(f"{news}/")
        expect(tab.locator("p")).to_have_css("width", "7px")
        assert tab.evaluate("document.images[0].naturalWidth") == 5
        assert (
            tab.evaluate("url => fetch(url, {headers: {'X-App': '1'}}).then(r => r.json())", f"{cdn}/data.json") == 42
        )
        assert tab.evaluate(TRY_TO_READ, bank) == []

        # Having asked for a URL once gives a page its own answer, not the one to the bank's cookie.
        mail = f"{bank}/mail"
        record_exchanges(
            user, exchange(mail, "sign in", "1995", headers=SHARED, request=Request(mail, "GET", (("Origin", news),)))
        )
        assert tab.evaluate("url => fetch(url).then(r => r.text())", mail) == "sign in"
