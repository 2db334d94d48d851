from contextlib import closing

import pytest

from revoir.model import limits
from revoir.system.child import Child, ChildFailedError, ChildUnavailableError


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("int('https://bank.test/private')", "ValueError"),
        ("__import__('ctypes').string_at(0)", "SIGSEGV"),
        ("__import__('os')._exit(7)", "exit status 7"),
        (f"bytearray({2 * limits.EXTRACTION_BYTES})", "MemoryError"),
    ],
)
def test_why_a_child_died_is_logged_without_its_input_and_the_next_one_works(code, cause):
    logged = []
    with closing(Child("builtins:eval", "adds up", logged.extend)) as child:
        with pytest.raises(ChildFailedError, match=cause):
            child.ask(code)
        assert child.ask("1 + 1") == 2
    assert logged == [f"The process that adds up crashed ({cause})."]


def test_a_child_that_cannot_start_does_not_blame_its_input():
    logged = []
    with pytest.raises(ChildUnavailableError):
        Child("revoir_lacks_this:read", "reads", logged.extend).ask(b"")
    assert logged == ["The process that reads did not start (ModuleNotFoundError)."]
