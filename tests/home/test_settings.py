import subprocess

import pytest

from revoir.home.settings import recording_everything
from revoir.model.errors import BadInputError


def test_sites_are_excluded_however_they_are_typed(user, revoir):
    revoir("exclude", "https://WWW.Bank.test/", "*.clinic.test", "bücher.test")
    excludes = user.settings().excludes
    assert all(excludes(f"https://{host}/") for host in ("bank.test.", "a.clinic.test:8", "xn--bcher-kva.test"))
    assert not excludes("https://riverbank.test/")
    revoir("exclude", "--remove", "bank.test")
    assert not user.settings().excludes("https://bank.test/")


def test_a_path_or_a_port_is_excluded_and_not_its_whole_host(user, revoir):
    said = revoir("exclude", "example.test/r/secret", "localhost:8080").stderr
    assert b"example.test/r/secret and all below it" in said and b"on port 8080" in said
    excludes = user.settings().excludes
    assert excludes("https://example.test/r/secret/1") and excludes("http://localhost:8080/a")
    assert not excludes("https://example.test/r/other") and not excludes("http://localhost:8081/")
    revoir("exclude", "--remove", "https://example.test/r/secret/")
    assert user.settings().excluded == ("localhost:8080",)


@pytest.mark.parametrize(
    "typed", [["exclude", "my bank"], ["exclude", "my", "bank"], ["config", "excluded", "my bank"]]
)
def test_stray_words_are_no_sites(user, revoir, typed):
    assert b"not a whole site name" in revoir(*typed, expect=2).stderr
    assert user.settings().excluded == ()


def test_the_password_vaults_stay_excluded_until_removed_by_name(user, revoir):
    (user.folder / "settings.toml").write_text('excluded = ["bank.test", "intranet"]')
    assert all(user.settings().excludes(f"https://{host}/") for host in ("bank.test", "intranet", "lastpass.com"))
    revoir("config", "excluded", "other.test")
    assert {"other.test", "lastpass.com"} <= set(revoir.json("config")["excluded"])
    revoir("exclude", "--remove", "lastpass.com")
    assert not user.settings().excludes("https://lastpass.com/") and user.settings().excludes("https://1password.com/")
    revoir("exclude", "lastpass.com")
    assert user.settings().excludes("https://lastpass.com/")


def test_everything_is_recorded_on_no_site_some_or_all(user, revoir):
    def covered():
        return [host for host in ("a.shop.test", "news.test") if user.settings().records_everything(f"http://{host}/")]

    assert covered() == []
    revoir("config", "record_everything", "https://www.Shop.test/")
    assert covered() == ["a.shop.test"]
    revoir("config", "record_everything", "All")
    assert covered() == ["a.shop.test", "news.test"]
    assert b"not a whole site name" in revoir("config", "record_everything", "yes", expect=2).stderr
    revoir("config", "record_everything", "")
    user.change_settings(**recording_everything(user.settings(), "http://news.test/a", is_on=True))
    assert covered() == ["news.test"]
    user.change_settings(**recording_everything(user.settings(), "http://m.news.test/", is_on=False))
    assert covered() == []


def test_changes_made_at_once_are_all_kept(user, revoir):
    sites = [f"site{number}.test" for number in range(4)]
    with user._lock():  # All have started, and wait here, before any writes.
        running = [revoir.start("exclude", site, stderr=subprocess.DEVNULL) for site in sites]
        running += [revoir.start("config", f"media_limits.{site}", "1 MB") for site in sites[:2]]
        revoir("config")
    assert [process.wait() for process in running] == [0] * 6
    assert (sorted(user.settings().excluded), sorted(user.settings().media_limits)) == (sites, sites[:2])


def test_a_file_saved_on_windows_is_read_and_keeps_its_comments(user, revoir):
    path = user.folder / "settings.toml"
    path.write_bytes('\ufeff# mine\r\n\r\nPaused = true\r\nexcluded = ["Bank.test", ""]\r\n'.encode())
    assert (user.settings().paused, user.settings().excluded) == (True, ("bank.test",))
    revoir("resume")
    revoir("config", "media_limits.video.test", "1.5 GB")
    assert (user.settings().paused, user.settings().media_limit("https://www.video.test/")) == (False, 1_500_000_000)
    assert "# mine" in path.read_text()


@pytest.mark.parametrize(
    ("text", "cause"), [("paused = ", "line 1|end of"), ("pasued = true", "pasued"), ("paused = 3", "true or false")]
)
def test_a_bad_file_names_the_cause(user, text, cause):
    (user.folder / "settings.toml").write_text(text)
    with pytest.raises(BadInputError, match=cause):
        user.settings()


def test_the_token_lasts_and_is_each_users_own(revoir):
    revoir("users", "add", "other")
    assert revoir("token").stdout == revoir("token").stdout != revoir("--user", "other", "token").stdout
    assert b"not a user name" in revoir("--user", "../x", "token", expect=2).stderr
