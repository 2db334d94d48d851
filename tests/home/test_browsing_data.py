from revoir.home.browsing_data import clear_browsing_data, clear_if_asked
from revoir.home.instance import Instance
from tests.support.browser import DrivenBrowser, wait_for
from tests.support.site import Site


def naming(user, word):
    files = (path for path in user.profile_path.rglob("*") if path.is_file())
    spellings = (word.encode(), word.encode("utf-16-le"))
    return sorted(str(path) for path in files if any(spelling in path.read_bytes() for spelling in spellings))


def test_a_real_profile_no_longer_names_the_page_once_the_browser_has_ended(user):
    with Site() as site, Instance(user.folder).claim([]):
        site["/zqxmarker"] = "<title>zqxmarker</title><p>zqxmarker"
        with DrivenBrowser(profile=user.profile_path) as browser:
            url = site.url("/zqxmarker").replace("127.0.0.1", "zqxmarker.test")
            browser.call("Target.createTarget", url=url)
            wait_for(lambda: "zqxmarker" in [tab["title"] for tab in browser.call("Target.getTargets")["targetInfos"]])
            assert not clear_browsing_data(user)
        assert any("History" in path for path in naming(user, "zqxmarker"))
        clear_if_asked(user)
    assert naming(user, "zqxmarker") == []


def test_with_the_browser_closed_it_is_done_at_once_and_sign_ins_stay(user):
    profile = user.profile_path / "Default"
    profile.mkdir()
    for name in ("History", "Cookies", "Login Data", "Bookmarks"):
        (profile / name).touch()
    assert clear_browsing_data(user)
    assert sorted(path.name for path in profile.iterdir()) == ["Bookmarks", "Cookies", "Login Data"]
