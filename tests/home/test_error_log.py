from unittest import mock

from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.moments import now


def messages(user):
    return [(error.message, error.times) for error in ErrorLog(user).recent()]


def test_repeats_are_counted_and_come_first(user):
    ErrorLog(user).add(["a", "b"])
    ErrorLog(user).add(["c", "a"])
    assert messages(user) == [("a", 2), ("c", 1), ("b", 1)]


def test_the_log_is_bounded_and_holds_no_url(user):
    ErrorLog(user).add([*map(str, range(100)), "x" * 100_000, "no HTTPS://private.test/a?b=c here\x1b"])
    assert messages(user)[0] == ("no (a URL) here\ufffd", 1)
    assert len(messages(user)) == limits.KEPT_ERRORS
    stored = (user.folder / "errors.json").read_text()
    assert len(stored) < 3000 and "private" not in stored


def test_old_errors_are_not_recent(user):
    with mock.patch("revoir.home.error_log.now", return_value=now() - 8 * 86_400_000_000):
        ErrorLog(user).add(["old"])
    assert messages(user) == []


def test_damage_is_told_and_can_be_cleared(user):
    (user.folder / "errors.json").write_text("[1")
    assert messages(user) == [("The list of errors was damaged.", 1)]
    ErrorLog(user).clear()
    assert messages(user) == []
