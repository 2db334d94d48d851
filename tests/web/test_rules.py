import json
from queue import Queue
from urllib.parse import urlencode

from playwright.sync_api import expect

from revoir.home.user import User
from revoir.web.server import Manager
from tests.support.browsers.chromium import chromium
from tests.support.servers.lab_site import write_lab_site
from tests.support.servers.manager import Client
from tests.support.servers.site import Answer, Site
from tests.web.test_accessibility import findings

PATIENCE = 60_000
ALERTS = dict.fromkeys(("email", "sender", "smtp", "login", "webhook"), "") | {"every": "1h"}


def sides(dependent, referenced):
    return urlencode({"dependent": dependent, "referenced": referenced}) + "&dependent_wrapper=li&referenced_wrapper=li"


def test_strangers_reach_no_file_and_no_server(user, tmp_path, monkeypatch):
    (secret := tmp_path / "secret.html").write_text("<li>Liverworts")
    other = User(user.home, "other")
    with Site() as site, Manager(user, port=0, everyone=True) as manager:
        site["/"] = "<li>Liverworts"
        owner, stranger = Client(manager.port, user.token()), Client(manager.port, other.token())
        assert "Liverworts" in owner.get(f"/rules/try?{sides(secret, secret)}").text

        def assert_confined(client):
            for page in (str(secret), secret.as_uri(), site.url("/")):
                query = sides(page, page)
                replies = [client.get(f"/rules/{view}?{query}") for view in ("try", "marked")]
                replies += [
                    client.post("/rules/discover", urlencode({"site": page})),
                    client.post("/rules/accept", query),
                ]
                assert not any("Liverworts" in reply.text for reply in [*replies, client.get("/rules")])
            assert client.post("/rules/alerts", urlencode(ALERTS | {"webhook": site.url("/"), "test": 1})).status >= 400

        assert_confined(stranger)
        monkeypatch.setattr("revoir.web.guard.access.is_local_client", lambda _: False)
        assert_confined(owner)
    assert not site.received


def test_discover_try_accept_and_be_told(user, tmp_path):
    write_lab_site(lab := tmp_path / "lab")
    with (
        Site() as hook,
        Manager(user, port=0, everyone=True) as manager,
        chromium() as browser,
    ):
        alerts = Queue()
        hook["/hook"] = lambda received: alerts.put(received.body) or Answer("ok")
        tab = browser.new_page()
        tab.goto(manager.link("/rules"))
        tab.get_by_label("Webhook").fill(hook.url("/hook"))
        with tab.expect_navigation():  # Until the next page has loaded, Discover has no script.
            tab.get_by_role("button", name="Save", exact=True).click()
        tab.get_by_label("Site", exact=True).fill(str(lab))
        tab.get_by_role("button", name="Discover").click()
        candidate = tab.locator("#candidates li", has_text="4 missing").first
        address = candidate.locator("a").evaluate("link => link.href")
        with tab.expect_navigation():
            candidate.get_by_role("button").click()
        assert json.loads(alerts.get(timeout=PATIENCE / 1000))["event"] == "violated"
        history = tab.url
        tab.go_back()
        assert candidate.get_by_role("link", name="Accepted").evaluate("link => link.href") == history

        tab.goto(address)
        expect(tab.frame_locator("iframe").first.locator("[data-revoir-mark=missing]").first).to_be_visible(
            timeout=PATIENCE
        )
        tab.locator(".wrapper").first.fill("li | (")
        expect(tab.locator("#preview .banner")).to_contain_text("column", timeout=PATIENCE)

        (lab / "hostile.html").write_text(
            f"<li><script>document.body.append('ran')</script><img src={hook.url('/image')}>One<br>Two; Three"
        )
        tab.locator("[name=dependent]").fill(str(lab / "hostile.html"))
        tab.locator(".wrapper").first.fill('li | split(br) | split(";")')
        marks = tab.frame_locator("iframe").first.locator("span[data-revoir-mark]")
        expect(marks).to_have_text(["One", "Two", "Three"], timeout=PATIENCE)
        assert "ran" not in tab.frame_locator("iframe").first.locator("body").inner_text()
        assert not hook.hits("/image")

        assert [each for view in (address, history) for each in findings(tab, view)] == []
        tab.set_viewport_size({"width": 1280, "height": 720})
        tab.get_by_role("link", name="1 rule alert").click()
        tab.get_by_role("button", name="Mark as seen").click()
        expect(tab.locator("#status-rules")).to_have_count(0, timeout=PATIENCE)

        tab.goto(history)
        remove = tab.get_by_role("button", name="Remove the rule")
        expect(remove).to_be_hidden()
        tab.get_by_text("Remove the rule…").click()
        expect(tab.get_by_text("This deletes the rule")).to_be_visible()
        with tab.expect_navigation():
            remove.click()
        expect(tab.locator("a[href^='/rules/history']")).to_have_count(0)
