from playwright.sync_api import expect

from revoir.home.group import Group, change_group
from revoir.home.user import COMMON
from revoir.home.users import add_user
from tests.support.browsers.chromium import chromium
from tests.support.servers.household import household
from tests.support.servers.site import Site


def test_a_user_signs_in_joins_and_reads_what_another_saw(user):
    bob = add_user(user.home, "bob")
    change_group(user.home, lambda _: Group(frozenset({user.name}), frozenset({"127.0.0.1"})))
    with (
        Site() as site,
        household(user) as house,
        chromium() as browser,
    ):
        site["/"] = "<title>Ferns</title><p>They have no seeds."
        house.fetch(user, site.url())
        house.flush(user.name, COMMON)
        tab, account = browser.new_page(), house.client(bob).origin + "/account"
        tab.goto(account)
        tab.get_by_label("User name").fill("bob")
        tab.get_by_label("Token").fill(bob.token())
        tab.get_by_role("button", name="Sign in").click()
        tab.get_by_role("button", name="Join").click()
        tab.get_by_role("link", name="Open the common archive").click()
        expect(tab.get_by_text("Common archive, read only")).to_be_visible()
        tab.locator(".listing .title").click()
        expect(tab.frame_locator("iframe").get_by_text("They have no seeds.")).to_be_visible()
        tab.goto(account)
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.get_by_role("heading", name="Not signed in")).to_be_visible()
