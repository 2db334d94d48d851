import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest

from revoir.home.instance import Instance
from revoir.home.profile.browsing_data import (
    clear_browsing_data,
    clear_if_asked,
    clear_if_closed,
    forget_in_profile,
    note_browser_start,
    note_pause,
)
from revoir.home.profile.site_data import remove_storage
from revoir.model.moments import now
from revoir.model.redaction.secrets import Secrets
from revoir.model.retention.forgetting import ForgetTarget, parse_target
from tests.support.browsers.browser import DrivenBrowser, wait_for
from tests.support.browsers.profiles import READ_BACK, browse_and_store, naming, serve_marked_site
from tests.support.servers.site import Site


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A real profile after visits to two sites, each of which has stored all that it can."""
    profile = tmp_path_factory.mktemp("used") / "profile"
    with Site() as site:
        with DrivenBrowser("about:blank", profile=profile) as browser:
            kept = serve_marked_site(site, "zqxkept")
            browse_and_store(browser, kept)
            between = now()
            browse_and_store(browser, serve_marked_site(site, "zqxgone"))
        yield profile, kept, between


@pytest.fixture
def profile(user, used):
    shutil.copytree(used[0], user.profile_path, symlinks=True, dirs_exist_ok=True)
    return user.profile_path


def history(profile):
    with closing(sqlite3.connect(profile / "Default/History")) as database:
        return {url for (url,) in database.execute("SELECT urls.url FROM urls JOIN visits ON visits.url = urls.id")}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_back(profile, url):
    with DrivenBrowser("about:blank", profile=profile) as browser:
        tab = browser.attach(browser.call("Target.createTarget", url=url)["targetId"])
        wait_for(lambda: browser.evaluate(tab, "document.title"))
        return browser.evaluate(tab, READ_BACK)


def test_a_forgotten_site_is_in_no_file_and_the_other_site_loses_nothing(user, profile, used):
    for store in ("title", "body", "script", "local", "session", "idb", "offline", "worker", "file", "bucket"):
        assert naming(profile, f"zqxgone{store}"), store
    assert forget_in_profile(user, parse_target("zqxgone.localhost", None, Secrets(b"")))
    assert naming(user.folder, "zqxgone") == []
    assert history(profile) == {used[1]}
    assert naming(profile / "Default/Sessions", "zqxkept")
    stores = ("cookie", "local", "idb", "offline", "file", "bucket", "worker")
    assert read_back(profile, used[1]) == [f"zqxkept{store}" for store in stores]


def test_an_excluded_site_keeps_its_sign_in_but_no_history_or_cache(user, profile, used):
    user.change_settings(excluded=["zqxgone.localhost"])
    note_browser_start(user)
    assert clear_if_closed(user)
    for store in ("page", "title", "body", "script", "session", "offline", "worker", "bucket"):
        assert naming(profile, f"zqxgone{store}") == []
    assert history(profile) == {used[1]}
    signed_in = read_back(profile, used[1].replace("zqxkept", "zqxgone"))
    assert signed_in[:3] == ["zqxgonecookie", "zqxgonelocal", "zqxgoneidb"]


@pytest.mark.parametrize("is_timed", [False, True])
def test_a_page_or_a_time_goes_and_signs_nobody_out(user, profile, used, is_timed):
    page = parse_target(used[1].replace("zqxkept", "zqxgone"), None, Secrets(b""))
    assert forget_in_profile(user, ForgetTarget(since=used[2]) if is_timed else page)
    for store in ("page", "title", "body"):
        assert naming(profile, f"zqxgone{store}") == []
    assert history(profile) == {used[1]}
    assert naming(profile, "zqxgonelocal")


def test_a_page_that_was_already_open_loses_the_title_that_it_may_have_got_then(user, profile, used):
    assert forget_in_profile(user, ForgetTarget(since=used[2] - 1, until=used[2]))
    assert used[1] in history(profile)
    stored = (profile / "Default/History").read_bytes()
    assert b"zqxkepttitle" not in stored
    assert b"zqxgonetitle" in stored


def test_with_nothing_excluded_in_it_a_profile_is_left_as_it_is(user, profile):
    before = files(profile)
    note_browser_start(user)
    assert clear_if_closed(user)
    assert files(profile) == before


def test_a_browser_that_keeps_site_storage_in_sqlite(user):
    features = "--enable-features=DomStorageSqlite,IdbSqliteBackingStore"
    with Site() as site, DrivenBrowser(features, "about:blank", profile=user.profile_path) as browser:
        for name in ("zqxkept", "zqxgone"):
            browse_and_store(browser, serve_marked_site(site, name))
    assert forget_in_profile(user, parse_target("zqxgone.localhost", None, Secrets(b"")))
    assert naming(user.folder, "zqxgone") == []
    assert naming(user.folder, "zqxkeptlocal")


def test_a_declined_offer_to_save_a_password_goes_with_its_site(user):
    path = user.profile_path / "Default/Login Data"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as logins:
        logins.executescript("""CREATE TABLE stats (origin_domain, username_value);
            INSERT INTO stats VALUES ('https://zqxgone.test/', 'ann'), ('https://zqxkept.test/', 'ann')""")
    remove_storage(path.parent, lambda url: "zqxgone" in url)
    assert b"zqxgone" not in path.read_bytes() and b"zqxkept" in path.read_bytes()


def test_damaged_stores_do_not_stop_it(user, profile):
    for name in ("History", "Preferences", "Local Storage/leveldb/000003.log"):
        (profile / "Default" / name).write_bytes(b"zqxgone" * 1000)
    assert forget_in_profile(user, parse_target("zqxgone.localhost", None, Secrets(b"")))
    assert naming(profile, "zqxgone") == []


def test_a_real_profile_no_longer_names_the_page_once_the_browser_has_ended(user):
    with Site() as site, Instance(user.folder).claim([]):
        site["/zqxmarker"] = "<title>zqxmarker</title><p>zqxmarker"
        with DrivenBrowser(profile=user.profile_path) as browser:
            url = site.url("/zqxmarker").replace("127.0.0.1", "zqxmarker.test")
            browser.call("Target.createTarget", url=url)
            wait_for(lambda: "zqxmarker" in [tab["title"] for tab in browser.call("Target.getTargets")["targetInfos"]])
            assert not clear_browsing_data(user)
        assert any("History" in path for path in naming(user.profile_path, "zqxmarker"))
        clear_if_asked(user)
    assert naming(user.profile_path, "zqxmarker") == []


def test_with_the_browser_closed_it_is_done_at_once_and_sign_ins_stay(user):
    profile = user.profile_path / "Default"
    profile.mkdir()
    for name in ("History", "WebAssistDatabase", "Cookies", "Login Data", "Bookmarks"):
        (profile / name).touch()
    assert clear_browsing_data(user)
    assert sorted(path.name for path in profile.iterdir()) == ["Bookmarks", "Cookies", "Login Data"]


@pytest.mark.parametrize(
    ("forgotten", "gone"),
    [
        ("https://redacted.example/", "https://redacted.example/"),
        ("https://news.example/redacted-report", "https://news.example/redacted-report"),
        ("https://news.example/redacted-0123456789abcdef/edit", "https://news.example/Zx81kQpLm92hTy7wRbV3/edit"),
    ],
)
def test_one_address_takes_no_other_with_it(user, forgotten, gone):
    kept = {"https://news.example/sport", "https://other.example/"}
    (user.profile_path / "Default").mkdir()
    with closing(sqlite3.connect(user.profile_path / "Default/History")) as database, database:
        database.execute("CREATE TABLE urls (id INTEGER PRIMARY KEY, url, title, last_visit_time, visit_count)")
        database.execute("CREATE TABLE visits (id INTEGER PRIMARY KEY, url, visit_time, visit_duration)")
        database.executemany("INSERT INTO urls (url) VALUES (?)", [(url,) for url in (gone, *kept)])
        database.execute("INSERT INTO visits SELECT id, id, 13400000000000000, 0 FROM urls")
    assert forget_in_profile(user, parse_target(forgotten, None, Secrets(b"")))
    assert history(user.profile_path) == kept


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("linked", ["Default", "Default/*"])
def test_no_link_is_followed_out_of_the_profile(user, profile, tmp_path, linked):
    outside = tmp_path / "outside"
    outside.mkdir()
    for path in list(profile.glob(linked)):
        path.symlink_to(path.rename(outside / path.name))
    before = files(outside)
    assert forget_in_profile(user, parse_target("zqxgone.localhost", None, Secrets(b"")))
    assert clear_browsing_data(user)
    assert files(outside) == before
    assert all(path.is_symlink() for path in profile.glob(linked))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a full queue from a closed socket")
def test_a_browser_that_hangs_is_still_open(user, monkeypatch):
    monkeypatch.setattr("revoir.home.profile.browsing_data._EXIT_SECONDS", 0.5)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as never_accepting:
        never_accepting.bind(f"{folder}/socket")
        never_accepting.listen(0)
        (user.profile_path / "SingletonSocket").symlink_to(f"{folder}/socket")
        assert not clear_browsing_data(user)


@pytest.mark.parametrize("how", ["excluded", "paused"])
def test_an_app_keeps_no_title_of_an_excluded_route_or_of_a_pause(user, how):
    with Site() as site:
        site["/app"] = "<title>Start</title><input name=a>"
        with DrivenBrowser("about:blank", profile=user.profile_path) as browser:
            tab = browser.attach(browser.call("Target.createTarget", url=site.url("/app"))["targetId"])
            wait_for(lambda: browser.evaluate(tab, "document.title && document.readyState === 'complete'"))
            since = now()
            browser.evaluate(tab, "document.title = 'zqxtitle'; document.querySelector('input').value = 'zqxstate'")
            for route in ("/private", "/public") if how == "excluded" else ():
                browser.evaluate(tab, f"history.pushState(null, '', '{route}')")
            wait_for(lambda: naming(user.profile_path / "Default/Sessions", "zqxtitle"), 20)
            note_pause(user, since, now()) if how == "paused" else note_browser_start(user)
        user.change_settings(excluded=[site.url("/private")])
        assert clear_if_closed(user)
        assert naming(user.profile_path, "zqxtitle") == naming(user.profile_path, "zqxstate") == []
        assert naming(user.profile_path / "Default/Sessions", site.url("/app"))


@pytest.mark.parametrize(
    "clear", [clear_browsing_data, lambda user: forget_in_profile(user, ForgetTarget(since=now()))]
)
def test_what_a_killed_clearing_left_half_written_is_removed(user, profile, clear):
    for name in (".Preferences.k3j_x9ab", "Sessions/.Session_1.k3j_x9ab"):
        (profile / "Default" / name).write_text("zqxleft")
    assert clear(user)
    assert naming(profile, "zqxleft") == []
