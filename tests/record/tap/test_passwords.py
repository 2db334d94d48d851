import html
import json

from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.servers.site import Answer, Site

PASSWORD = "Tr0ub4dor&3-horse"
PAGE = """<input type="password" id="field"><p id="said"></p><button id="send" onclick="
    fetch('/enter', {method: 'POST', body: JSON.stringify({b: field.value})})
    .then((answer) => answer.json()).then((data) => said.textContent = data.problem)">Go</button>"""


def test_a_typed_password_is_known_whatever_the_request_calls_it(user):
    with Site() as site, RecordedBrowser(user) as browser:
        site["/"], site["/enter"] = PAGE, Answer(json.dumps({"problem": f"{PASSWORD} is wrong"}), "application/json")
        tab = browser.open(site.url())
        browser.evaluate(tab.session, "field.focus()")
        browser.call("Input.insertText", tab.session, text=PASSWORD)
        browser.evaluate(tab.session, "send.click()")
        answer = browser.exchange(site.url(), site.url("/enter"))
        assert json.loads(browser.body(answer)) == {"problem": "redacted-password is wrong"}
        browser.close(tab)
    assert b"Tr0ub4dor" not in everything_stored(user)


def test_a_failed_sign_in_that_repeats_the_password_stores_it_nowhere(user):
    form = '<form method="post" action="/enter"><input type="password" name="p" id="field" value="{0}"></form>'
    with Site() as site, RecordedBrowser(user) as browser:
        site["/"], site["/enter"] = form.format(""), f"<title>Not {{0}}</title>{form}".format(html.escape(PASSWORD))
        tab = browser.open(site.url())
        browser.close(browser.act(tab, f"field.value = '{PASSWORD}'; field.form.requestSubmit()", site.url("/enter")))
        assert browser.page(site.url("/enter")).title == "Not redacted-password"
    assert b"Tr0ub4dor" not in everything_stored(user)
