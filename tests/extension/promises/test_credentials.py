"""Promise 4: nothing that would let a reader sign in is written. The host must see it, to know what to leave out."""

import base64
import html
import json

import pytest

from tests.record.rendering.test_secrets import FIELDS
from tests.record.tap.test_passwords import PAGE
from tests.support.command import wait_for
from tests.support.servers.site import Answer

COOKIE, TOKEN = "Zq8vK2mXw9Lp4Rt7Yb3Nc6Hd", "Jf5Tg1Ws0Qe8Ux2Mk7Vo4Ai9"


@pytest.mark.parametrize(
    ("encoding", "password"),
    [("application/x-www-form-urlencoded", "Gull&3-c4nter!"), ("multipart/form-data", "Tern&5-g4llop!")],
    ids=["form", "multipart"],
)
def test_a_form_s_password_and_the_cookie_that_it_earns_are_not_kept_where_a_page_repeats_them(
    browser, site, encoding, password
):
    site["/"] = f'<form method=post action=/enter enctype="{encoding}"><input type=password name=p id=field></form>In'
    signed_in = {"Set-Cookie": f"id={COOKIE}; HttpOnly"}
    site["/enter"] = Answer("<title>Not {0}</title><p>Not {0}".format(html.escape(password)), headers=signed_in)
    site["/next"] = f"<p>Session {COOKIE}<a href='/out?s={COOKIE}'>Leave</a>"
    browser.visit(site.url(), "In")
    browser.evaluate(f"field.value = '{password}'; void setTimeout(() => field.form.submit())")  # With no event.
    browser.stored(site.url("/enter"), "Not redacted-password")
    browser.visit(site.url("/next"), "Session redacted")
    assert [one for one in (password[-8:], COOKIE) if one.lower().encode() in browser.stored_bytes()] == []


def test_a_typed_password_is_known_whatever_the_request_calls_it(browser, site):
    site["/"] = PAGE
    site["/enter"] = Answer(json.dumps({"problem": "Skua&7-tr0tting is wrong"}), "application/json")
    browser.visit(site.url(), "Go")
    browser.type("#field", "Skua&7-tr0tting")
    browser.click("#send")
    browser.stored(site.url(), "redacted-password is wrong")
    assert b"tr0tting" not in browser.stored_bytes()


def test_secret_fields_bearer_tokens_and_http_authentication_are_not_kept(browser, site):
    basic = base64.b64encode(b"ann:Auk9-w4lking-by").decode()
    refusal = Answer("Who?", status=401, headers={"WWW-Authenticate": 'Basic realm="a"'})
    site["/"] = FIELDS.replace("SECRET", "plain") + "<p id=said>Waiting"
    site["/basic"] = lambda asked: Answer(f"Auk9-w4lking-by {basic}") if asked.headers["Authorization"] else refusal
    site["/bearer"] = Answer(json.dumps({"for": TOKEN}), "application/json")
    visit = browser.visit(site.url(), "Waiting")
    browser.evaluate(f"""(async () => {{
        const bearer = await fetch("/bearer", {{headers: {{Authorization: "Bearer {TOKEN}"}}}});
        const request = new XMLHttpRequest();
        request.open("GET", "/basic", true, "ann", "Auk9-w4lking-by");
        await new Promise((done) => ((request.onloadend = done), request.send()));
        said.textContent = `Answered ${{request.status}} ${{await bearer.text()}} ${{request.response}}`;
    }})()""")
    wait_for(lambda: "Answered 200" in browser.states(visit)[-1], 30)
    assert [one for one in ("plain-", "4111 1111 1111 1111") if one in browser.states(visit)[-1]] == []
    browser.flush()
    assert [one for one in (TOKEN, basic, "w4lking") if one.lower().encode() in browser.stored_bytes()] == []


@pytest.mark.parametrize("everyday", ["chromium"], indirect=True)
def test_behind_chromiums_sign_in_dialog_only_what_cannot_print_the_password_is_kept(browser, site, tmp_path):
    """Another extension answers the dialog, which hides the password from ours just as typing does."""
    manifest = {"manifest_version": 3, "name": "Keys", "version": "1", "background": {"service_worker": "main.js"}}
    rights = {"permissions": ["webRequest", "webRequestAuthProvider"], "host_permissions": [site.url("/*")]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | rights))
    (tmp_path / "main.js").write_text(f"""chrome.webRequest.onAuthRequired.addListener(
        () => ({{authCredentials: {{username: "ann", password: "Loon4-p4ddling-by"}}}}),
        {{urls: ["{site.url("/*")}"]}}, ["blocking"]);
        fetch("{site.url("/ready")}")""")
    refusal = Answer("Who?", status=401, headers={"WWW-Authenticate": 'Basic realm="a"'})
    site["/echo"] = lambda asked: Answer("<p>Hello Loon4-p4ddling-by") if asked.headers["Authorization"] else refusal
    site["/manual"] = Answer("<p id=said>A manual", headers={"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"})
    site["/netrc"] = Answer("ann Loon4-p4ddling-by", "text/plain", headers={"Content-Disposition": "attachment"})
    browser.save_downloads_in(tmp_path / "saved")
    keys = browser.driven.call("Extensions.loadUnpacked", path=str(tmp_path))
    try:
        wait_for(lambda: site.hits("/ready"))
        browser.go(site.url("/echo"))
        assert "p4ddling" in browser.evaluate("document.body.innerText")
        visit = browser.visit(site.url("/manual"), "A manual")
        browser.evaluate("location = '/netrc'")
        assert browser.exchange(visit, site.url("/netrc")).body is None
        browser.evaluate("fetch('/echo').then((answer) => answer.text()).then((text) => (said.textContent = text))")
        assert (browser.traces(b"p4ddling"), browser.visits(site.url("/echo"))) == ([], [])

        browser.go(site.url("/echo"))
        browser.set(record_everything=[site.origin])
        wait_for(lambda: browser.go(site.url("/echo")) or browser.visits(site.url("/echo")), 20)
        browser.stored(site.url("/echo"), "Hello redacted-password")
        assert b"p4ddling" not in browser.stored_bytes()
    finally:
        browser.set(record_everything=[])
        browser.driven.call("Extensions.uninstall", **keys)
