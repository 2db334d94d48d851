"""`serve --host`: what crosses the network unencrypted opens nothing that is stored."""

import re
import subprocess

import pytest
import trustme

from revoir.home.error_log import ErrorLog
from revoir.home.proxy_password import proxy_password
from revoir.proxy.authority import Authority
from revoir.web.guard.exposure import Exposure
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Site

HOST = "127.0.0.2"


def curl(user, url, *options):
    authority = Authority(user.home).certificate_path
    line = ["curl", "-qs", "--noproxy", "", "--cacert", authority, "--proxy-cacert", authority, "-w", " %{http_code}"]
    return subprocess.run([*line, "-x", "", *options, url], capture_output=True, text=True, timeout=60).stdout


def test_the_login_that_crosses_in_clear_only_records(user, tmp_path):
    (ca := trustme.CA()).cert_pem.write_to_path(tmp_path / "origins.pem")
    revoir = Revoir(user.home, SSL_CERT_FILE=str(tmp_path / "origins.pem"), no_proxy="*")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    record_page(user, "http://old.test/", "private", "1996")
    with Site(ca=ca) as site, revoir.start("serve", "--port", 0, "--host", HOST, **pipes) as server:
        try:
            site["/"] = "live"
            manager, token = server.stdout.readline().partition("/sign-in")[0], user.token()
            port = re.search(r"proxy is at \S+:(\d+)", server.stderr.readline())[1]

            def through(login, url="http://old.test/", at=f"http://{HOST}", *options):
                return curl(user, url, "-x", f"{at}:{port}", "-U", login, *options)

            assert through(f"default+past:{token}").endswith("407")
            for private in ("http://127.0.0.1", f"https://{HOST}"):
                assert through(f"default+past:{token}", at=private) == "private 200"
                assert through(f"default:{token}", site.url(), private) == "live 200"
            assert f"HTTPS {HOST}:{port}" in curl(user, f"{manager}/proxy.pac")

            password = revoir("token", "--proxy").stdout.decode().strip()
            assert through(f"default:{password}", site.url()) == "live 200"
            assert curl(user, manager, "-u", f"default:{password}").endswith("401")
            assert through(f"default+past:{password}", at="http://127.0.0.1").endswith("403")
            command = ("--request-target", "http://#first#old.test/")
            assert through(f"default:{password}", "http://old.test/", f"http://{HOST}", *command).endswith("403")
            assert curl(user, f"{manager}/past", "-u", f"default:{token}", "-d", "moment=1997").endswith("303")
            assert re.search("opens nothing.* 403", through(f"default:{password}"), re.DOTALL)
        finally:
            server.terminate()


@pytest.fixture
def from_afar(monkeypatch):
    """Makes 127.0.0.3 stand for another machine."""
    for name in (
        "proxy.accounts.is_local_client",
        "proxy.accounts.is_this_machine",
        "web.guard.access.is_this_machine",
    ):
        monkeypatch.setattr(f"revoir.{name}", lambda address: address != "127.0.0.3")
    return "--interface", "127.0.0.3"


def test_a_token_that_came_in_clear_is_no_use_to_other_machines(user, from_afar):
    exposure = Exposure.over_tls(user.home, HOST, None, None, None)
    with Proxied(user, host=HOST, tls=exposure.current_tls) as proxy, Manager(user, 0, exposure=exposure) as manager:

        def at_manager(*options):
            return curl(user, f"https://{HOST}:{manager.port}/", "-u", f"default:{user.token()}", *options)[-3:]

        def at_proxy(scheme, password):
            login = ("-x", f"{scheme}://{HOST}:{proxy.port}", "-U", f"default+past:{password}")
            return curl(user, "http://a.test/", *login, *from_afar)[-3:]

        assert (at_manager(*from_afar), at_proxy("https", user.token())) == ("200", "404")
        assert at_proxy("http", user.token()) == "407"
        assert (at_manager(*from_afar), at_proxy("https", user.token()), at_manager()) == ("401", "407", "200")
        assert "--replace" in ErrorLog(user).recent()[0].message
        earlier = proxy_password(user.token())
        user.replace_token()
        assert (at_manager(*from_afar), at_proxy("http", earlier)) == ("200", "407")
