import pytest

from revoir.proxy.live.reach import announced, is_own_port, may_reach

GUARDED = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "0.1.2.3", "::1", "::", "::ffff:127.0.0.1", "::ffff:0.0.0.0"),
    *("169.254.0.7", "::ffff:169.254.0.7", "64:ff9b::169.254.0.7", "fe80::1", "fe80::1%eth0", "febf::1"),
]


@pytest.mark.parametrize("remote", ["192.0.2.7", "::ffff:192.0.2.7", "2001:db8::7", "fe80::7%eth0", "64:ff9b::7f00:1"])
def test_remote_clients_reach_no_loopback_or_link_local_address(remote):
    assert [address for address in GUARDED if may_reach(remote, address)] == []
    assert all(may_reach(remote, address) for address in ("198.51.100.1", "10.0.0.1", "2001:db8::1"))


@pytest.mark.parametrize("local", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
def test_local_clients_reach_what_they_could_reach_anyway(local):
    assert all(may_reach(local, address) for address in GUARDED)


def test_a_port_is_revoirs_only_while_it_listens(user):
    with announced(user, 1234):
        assert (is_own_port(user.home, 1234), is_own_port(user.home, 123)) == (True, False)
    (user.folder / "proxy-1234.lock").touch()
    assert not is_own_port(user.home, 1234)
