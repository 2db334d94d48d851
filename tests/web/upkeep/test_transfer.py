import json
from urllib.parse import quote

from playwright.sync_api import expect

from revoir.home.user import User
from revoir.model.values import Kind, Request, Via
from tests.formats.lists.test_bookmarks import EXPORT
from tests.formats.saved_pages.test_mhtml import PARTS, ROOT, mhtml
from tests.support.archives import exchange, record_page
from tests.support.browsers.chromium import chromium
from tests.support.command import Revoir, wait_for
from tests.web.test_accessibility import Axe, findings, serious_findings


def last_report(reply):
    return json.loads(reply.body.splitlines()[-1])


def record_signed_in(user, url="https://mail.test/"):
    request = Request(url, headers=(("Cookie", "session=1"),))
    record_page(user, url, exchange(url, "<p>Mail", request=request, kind=Kind.DOCUMENT))


def assert_accessible(tab):
    tab.evaluate(Axe().axe_script)
    assert not serious_findings(tab)


def test_importing_then_exporting_ticked_rows(user, manager, client):
    record_signed_in(user)
    files = {"marks.html": EXPORT, "<b>é.txt": b"Notes", "page.mhtml": mhtml(ROOT, *PARTS)}
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto(manager.link("/transfer"))
        assert not findings(tab, f"{client.origin}/transfer")
        tab.set_viewport_size({"width": 1280, "height": 800})
        tab.emulate_media(color_scheme="light")
        uploads = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
        tab.set_input_files("[name=files]", uploads)
        tab.click("#import button")
        expect(tab.locator(".outcomes li")).to_contain_text(["2 visits", "<b>é.txt: it is not", "1 visit"])
        tab.click("#imported")
        expect(tab.locator(".listing .tag")).to_have_text(["no content"] * 2)
        tab.click(".title[title=B]")
        expect(tab.locator("#record")).to_be_visible()
        assert_accessible(tab)
        tab.goto(client.origin)
        tab.click(".title[title=Café]")
        expect(tab.frame_locator("iframe").frame_locator("iframe").locator("p")).to_contain_text("Inner")
        tab.goto(client.origin)
        for name in ("Select B", "Select https://mail.test/"):
            tab.get_by_label(name, exact=True).check()
        with tab.expect_navigation():  # Until the next page has loaded, its button has no script.
            tab.click("[value=export]")
        expect(tab.locator("#signed-in")).to_contain_text("2 pages were recorded while signed in")
        assert_accessible(tab)
        tab.get_by_label("Include them").check()
        tab.select_option("[name=format]", ".csv")
        with tab.expect_download() as download:
            tab.click("#export button")
        assert sorted(b"b.test" in row for row in download.value.path().read_bytes().splitlines()[1:]) == [False, True]
    wait_for(lambda: not list(user.folder.glob("save-*")))


def test_an_export_downloads_once_and_imports_again(user, client):
    record_page(user, "https://a.test/", seen="2024")
    record_page(user, "https://b.test/", seen="2025")
    assert "Export 1 page" in client.post("/export", "where=&during=2024").text
    consent = "signed_in=1&without_signed_in=no"
    for ending in (".zip", ".wacz"):
        address = last_report(client.post("/export/write", f"during=2024&format={ending}&{consent}"))["download"]
        data = client.get(address).body
        assert client.get(address).status == 404
        assert "1 visit" in last_report(client.send("/import", client.bearer, "POST", data))["message"]


def test_pages_signed_in_since_the_preview_do_not_slip_out(user, client):
    record_signed_in(user)
    assert "signed in" in last_report(client.post("/export/write", "format=.csv&signed_in=0"))["error"]


def test_the_form_writes_no_web_archive_until_it_is_told_about_signed_in_pages(user, client):
    record_signed_in(user)
    record_page(user, "https://a.test/", via=Via.SAVE)
    assert "Choose whether" in last_report(client.post("/export/write", "format=.wacz&signed_in=1"))["error"]
    for answer, pages in (("yes", "1 page"), ("no", "2 pages")):
        report = last_report(client.post("/export/write", f"format=.wacz&signed_in=1&without_signed_in={answer}"))
        assert pages in report["message"]


def test_an_encrypted_upload_needs_its_passphrase(client, tmp_path):
    office, passphrase = User(tmp_path / "office"), "correct horse é battery"
    record_page(office, "https://a.test/")
    Revoir(office.home, REVOIR_NEW_PASSPHRASE=passphrase, REVOIR_PASSPHRASE=passphrase)("encrypt")
    Revoir(office.home, REVOIR_PASSPHRASE=passphrase)("export", tmp_path / "out.zip")

    def upload(typed):
        headers = client.bearer | {"X-Revoir-Passphrase": quote(typed)}
        return last_report(client.send("/import", headers, "POST", (tmp_path / "out.zip").read_bytes()))

    assert "passphrase" in upload("")["error"]
    assert "passphrase" in upload("wrong")["error"]
    assert "1 visit" in upload(passphrase)["message"]
