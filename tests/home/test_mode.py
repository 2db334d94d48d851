import pytest

from revoir.home.mode import ModeError, Modes
from revoir.home.user import User
from revoir.model.addresses.commands import Snapshot
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.moments.parsing import parse_moment

THEN = Snapshot(parse_moment("1996-1997"))


def test_the_state_is_per_user_and_address(user):
    Modes(user).enter("::1", THEN)
    Modes(user).enter("192.0.2.7", Snapshot(THEN.moment, visit_id=4))
    modes = Modes(User(user.home))
    assert modes.of("127.0.0.1").snapshot == modes.of("::ffff:127.0.0.1").snapshot == THEN
    assert modes.of("192.0.2.8") is None
    assert Modes(User(user.home, "other")).of("127.0.0.1") is None
    assert (user.folder / "past.json").stat().st_mode & 0o077 == 0
    Modes(user).go_live("127.0.0.1")
    assert {address: stay.snapshot.visit_id for address, stay in modes.all().items()} == {"192.0.2.7": 4}


def test_the_clock_setting_acts_at_once_but_not_on_a_visit(user):
    Modes(user).enter("127.0.0.1", THEN)
    Modes(user).enter("192.0.2.7", Snapshot(THEN.moment, visit_id=4))
    user.change_settings(clock="Published")
    assert [stay.snapshot.moment.clock for stay in Modes(user).all().values()] == [Clock.PUBLISHED, Clock.SEEN]
    with pytest.raises(BadInputError, match="seen or published"):
        user.change_settings(clock="sundial")


@pytest.mark.parametrize("damage", ["", "[]", '{"127.0.0.1": 1}', '{"127.0.0.1": {"until": 1e30}}'])
def test_a_damaged_state_is_not_taken_for_live(user, damage):
    (user.folder / "past.json").write_text(damage)
    with pytest.raises(ModeError, match="Delete it"):
        Modes(user).of("127.0.0.1")
