import socket

import pytest

from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.proxy.live.chaining import Chain
from revoir.proxy.wire.targets import parse_origin
from revoir.web.server import Manager
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import OK, RawOrigin
from tests.support.servers.site import Site


def test_requests_go_through_the_upstream_proxy(user, tmp_path):
    with Proxied(User(tmp_path / "far")) as far, Site() as plain, Site(ca=far.origin_ca) as secure:
        with Proxied(user, proxies={"http": far.url(), "https": far.url()}, trust=far.client_context()) as near:
            for site in (plain, secure):
                site["/"] = "<p>hello"
                assert near.fetch(site.url()).text == "<p>hello"
                assert near.recorded(site.url()).status == far.recorded(site.url()).status == 200
                assert "Proxy-Authorization" not in site.received[0].headers
        with Proxied(user, proxies=dict.fromkeys(["http", "https"], far.address)) as without_login:
            for site in (plain, secure):
                reply = without_login.fetch(site.url())
                assert (reply.status, "upstream proxy" in reply.text) == (502, True)


def test_the_upstream_proxy_gets_neither_the_token_nor_a_way_to_the_manager(user):
    with RawOrigin(OK) as far, Proxied(user, proxies={"http": far.authority}) as proxy, Manager(user, 0) as manager:
        assert proxy.fetch(f"http://localhost:{manager.port}/").status == 403
        assert proxy.fetch("http://a.test/b?c").text == "ok"
    assert far.heads == [b"GET http://a.test/b?c HTTP/1.1\r\nHost: a.test\r\nAccept-Encoding: identity\r\n\r\n"]


def test_an_upstream_proxy_that_is_down_is_not_bypassed(user):
    with socket.socket() as unheard, Site() as site:
        unheard.bind(("127.0.0.1", 0))
        with Proxied(user, proxies={"http": f"127.0.0.1:{unheard.getsockname()[1]}"}) as proxy:
            assert "the upstream proxy refused" in proxy.fetch(site.url()).text
        assert site.received == []


def test_revoir_is_never_its_own_upstream_proxy(user):
    with Proxied(user) as first, Proxied(user, proxies={"http": first.address}) as second, Site() as site:
        site["/"] = "direct"
        assert second.fetch(site.url()).text == "direct"  # The first would have asked for a login.


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("", "http://a.test", False),
        ("*", "http://a.test", True),
        ("b.test, .A.test", "http://www.a.test:81", True),
        ("a.test", "http://nota.test", False),
        ("a.test:80", "http://a.test", True),
        ("a.test:81", "http://a.test", False),
        ("::1", "http://[::1]:81", True),
        ("10.0.0.0/8", "http://10.2.3.4", True),
        ("10.0.0.0/8,a.test", "http://192.0.2.1", False),
        ("", "https://a.test", True),
    ],
)
def test_no_proxy(no_proxy, url, is_direct):
    chain = Chain({"http": "proxy.test:3128", "no": no_proxy})
    assert (chain.proxy_for(parse_origin(url)) is None) == is_direct


@pytest.mark.parametrize("value", ["socks5://me:hunter2@proxy.test", "http://me:hunter2@proxy.test:port"])
def test_an_unusable_setting_is_named_without_its_password(value):
    with pytest.raises(BadInputError, match="HTTPS_PROXY") as raised:
        Chain({"https": value})
    assert "hunter2" not in str(raised.value)
