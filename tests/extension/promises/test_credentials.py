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
