"""Nothing typed or saved is lost, and a page acts only as the user whom it was made for."""

import pytest
from playwright.sync_api import expect

from revoir.home.users import add_user
from revoir.home.watching import change_watch_settings, read_watch_settings
from revoir.model import limits
from revoir.model.query.filters import parse_filter
from tests.support.archives import record_page
from tests.support.servers.household import household
from tests.support.servers.manager import Client


@pytest.fixture
def open_tab(browser, manager, user):
    record_page(user, "https://a.test/", "<p>Ferns", title="Ferns")
    with browser.new_context() as context:

        def opening(path):
            tab = context.new_page()
            tab.goto(manager.link(path))
            return tab

        yield opening


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=True).click()


def test_every_button_beside_a_note_keeps_it(open_tab, archive):
    tab = open_tab("/pages/1")
    note, tags = tab.get_by_label("Note", exact=True), tab.get_by_placeholder("Add tags")
    note.fill("Line one\n<b>two</b>")
    tags.fill("half typ")
    press(tab, "☆ Pin")
    expect(tags).to_have_value("half typ")
    assert (archive.annotations.of(1).pinned, archive.annotations.of(1).note) == (True, "Line one\n<b>two</b>")
    note.fill("Second")
    press(tab, "Tag")
    expect(tags).to_have_value("")
    assert (archive.annotations.of(1).tags, archive.annotations.of(1).note) == (("half typ",), "Second")
    note.fill("Third")
    press(tab, "Forget this page…")
    tab.go_back()
    expect(note).to_have_value("Third")
    expect(tab.get_by_text("Not saved yet")).to_be_visible()


def test_a_note_saved_in_two_tabs_holds_both(open_tab, archive):
    archive.annotations.write_note(1, "Old\nnote")
    first, second, idle = (open_tab("/pages/1") for _ in range(3))
    for tab, text in ((first, "Spores"), (second, "Fronds")):
        tab.get_by_label("Note", exact=True).fill(text)
        press(tab, "Save note")
    expect(second.get_by_role("status")).to_contain_text("both texts")
    press(idle, "☆ Pin")
    assert archive.annotations.of(1).note == "Fronds\n\n⁂\n\nSpores"


def test_a_filters_name_is_not_taken_from_it(open_tab, archive):
    archive.saved_filters.save("Mine", parse_filter("pinned"))
    tab = open_tab("/?where=visits+>+0")
    tab.get_by_placeholder("Name this filter").fill("mine")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("already names the filter pinned")
    expect(tab.get_by_placeholder("Name this filter")).to_have_value("mine")
    assert archive.saved_filters.all() == {"Mine": "pinned"}


def test_settings_outlast_pause_and_undo_nothing_newer(open_tab, user):
    tab = open_tab("/settings")
    excluded = tab.get_by_label("Excluded sites")
    tab.get_by_label("Your name").fill("Ann")
    excluded.fill(excluded.input_value() + "\nmine.test")
    tab.get_by_role("button", name="Pause").click()
    expect(tab.get_by_label("Pause recording")).to_be_checked()
    expect(tab.get_by_label("Your name")).to_have_value("Ann")
    user.change_settings(excluded=[*user.settings().excluded, "bank.test"], quota="9 GB")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("changed elsewhere")
    press(tab, "Save")
    settings = user.settings()
    assert (settings.person, settings.paused, settings.quota) == ("Ann", True, "9 GB")
    assert {"mine.test", "bank.test"} <= set(settings.excluded)


def test_stale_alerts_and_a_stale_clock_undo_nothing(open_tab, user):
    rules, past = open_tab("/rules"), open_tab("/past")
    change_watch_settings(user, webhook="https://a.test/hook", every="2h")
    user.change_settings(clock="published")
    rules.get_by_label("Check every").fill("3h")
    press(rules, "Save")
    expect(rules.get_by_role("alert")).to_contain_text("it is now “2h”")
    press(rules, "Save")
    assert (read_watch_settings(user).every, read_watch_settings(user).webhook) == ("3h", "https://a.test/hook")
    past.get_by_label("Moment").fill("2001")
    press(past, "Go to the past")
    assert user.settings().clock == "published"


@pytest.mark.parametrize(
    ("path", "field", "text"),
    [
        ("/rules", "[name=webhook]", 'no "hook" <b>'),
        ("/forget", "[name=during]", "whenever"),
        ("/", "[name=tags]", "none is ticked"),
        ("/purge", "[name=free]", "lots"),
        ("/pages/1", "[name=note]", "設" * (limits.NOTE_CHARACTERS + 1)),
    ],
    ids=lambda value: value[:14],
)
def test_a_form_that_fails_comes_back_as_typed(open_tab, path, field, text):
    tab = open_tab(path)
    tab.locator(field).evaluate("(field, text) => { field.value = text }", text)
    with tab.expect_navigation() as going:
        tab.locator(field).evaluate("({form}) => form.requestSubmit(form.querySelector('button'))")
    assert going.value.status == 400
    expect(tab.get_by_role("alert")).to_be_visible()
    expect(tab.locator(field).first).to_have_value(text)


def test_anns_open_pages_do_nothing_once_bob_has_signed_in(browser, user, revoir):
    bob = add_user(user.home, "bob")
    for each in (user, bob):
        record_page(each, f"https://{each.name}.test/", "<p>Ferns")
    with household(user) as house, browser.new_context() as context:
        note, purge, transfer, other = (context.new_page() for _ in range(4))
        for tab, path in ((note, "/pages/1"), (purge, "/purge?free=1B"), (transfer, "/transfer")):
            tab.goto(house.manager.link(path))
        expect(note.locator("#status-user")).to_have_text("default")
        note.get_by_label("Note", exact=True).fill("Ann's own words")
        other.goto(house.client(bob).origin + "/sign-in")
        other.get_by_label("User name").fill("bob")
        other.get_by_label("Token").fill(bob.token())
        press(other, "Sign in")
        expect(other.locator("#status-user")).to_have_text("bob")

        scripts = "Promise.all([fetch('/search?q=ferns'), fetch('/status/paused', {method: 'POST'})])"
        assert transfer.evaluate(f"{scripts}.then(answers => answers.map(({{status}}) => status))") == [403, 403]
        transfer.set_input_files("[name=files]", {"name": "a.txt", "mimeType": "", "buffer": b"https://b.test/"})
        transfer.locator("#import button").click()
        expect(transfer.locator("#import .outcomes")).to_contain_text("now signed in as bob")
        expect(transfer.locator("#status")).to_contain_text("Another user has signed in")
        press(note, "Save note")
        expect(note.get_by_label("What you typed")).to_have_value("Ann's own words")
        purge.locator("main form[method=post] button").last.click()
        expect(purge.get_by_role("heading", level=1)).to_have_text("That page is from another sign-in")

        client = Client(house.manager.port, "")
        cookie = client.cookie_from(house.manager.link())
        unstamped = cookie | {"Origin": client.origin, "Sec-Fetch-Site": "same-origin"}
        assert client.send("/status/clear-errors", unstamped, "POST").status == 403
    assert [(page["url"], page["note"]) for page in revoir.json("--user", "bob", "list")] == [("https://bob.test/", "")]
