import pytest

from revoir.model.errors import BadInputError


def test_sites_are_excluded_however_they_are_typed(user, revoir):
    revoir("exclude", "https://WWW.Bank.test/login", "*.clinic.test", "bücher.test")
    excludes = user.settings().excludes
    assert all(excludes(f"https://{host}/") for host in ("bank.test.", "a.clinic.test:8", "xn--bcher-kva.test"))
    assert not excludes("https://riverbank.test/")
    revoir("exclude", "--remove", "bank.test")
    assert not user.settings().excludes("https://bank.test/")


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
