import http.client
import ssl
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import trustme

from revoir.home.instance import Instance
from revoir.home.user import User
from revoir.web.guard.sign_in import running_link


def test_users_are_added_listed_and_removed(user, revoir):
    assert b"there is no user bbo" in revoir("--user", "bbo", "list", expect=2).stderr
    token = revoir("users", "add", "bob").stdout
    assert revoir("--user", "bob", "token", "--replace").stdout not in (token, b"")
    assert b"already" in revoir("users", "add", "bob", expect=2).stderr
    revoir("--user", "bob", "common", "join")
    revoir("--user", "bob", "common", "add", "https://www.A.test/")
    assert revoir.json("common") == {"members": ["bob"], "sites": ["a.test"]}
    revoir("users", "remove", "bob", input=b"n\n", expect=1)
    with Instance(User(user.home, "bob").folder).claim([]):
        assert b"browser is open" in revoir("users", "remove", "bob", "--yes", expect=2).stderr
    assert revoir.json("users") == [{"name": "bob", "disk_bytes": 0, "common": True}]
    assert revoir("users", "remove", "bob", input=b"y\n").stdout.startswith(
        b"Removing the user bob deletes their archive ("
    )
    assert [folder.name for folder in user.home.glob("users/*")] == ["common"]


@pytest.mark.parametrize("is_given", [False, True])
def test_another_address_is_served_over_tls(user, revoir, tmp_path, is_given):
    options, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if is_given:
        (ca := trustme.CA()).configure_trust(context)
        ca.issue_cert("127.0.0.2").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
        options = ["--certificate", tmp_path / "own.pem"]
    else:
        context.load_verify_locations(revoir("ca").stdout.decode().strip())

    def get(target, **headers):
        with closing(http.client.HTTPSConnection("127.0.0.2", link.port, timeout=60, context=context)) as connection:
            connection.request("GET", target, headers=headers)
            return connection.getresponse()

    with revoir.start("serve", "--port", 0, "--host", "127.0.0.2", *options, stdout=subprocess.PIPE) as server:
        try:
            link = urlsplit(server.stdout.readline().decode().strip())
            assert running_link(user).startswith(f"https://127.0.0.2:{link.port}/")
            cookie = get(f"{link.path}?{link.query}").headers["Set-Cookie"]
            assert "Secure" in cookie
            page = get("/", Cookie=cookie.partition(";")[0], Referer=f"https://{link.netloc}/")
            assert (page.status, "script-src https://" in page.headers["Content-Security-Policy"]) == (200, True)
            assert (get("/").status, get("/", Host=f"localhost:{link.port}").status) == (401, 403)
        finally:
            server.terminate()
    assert server.returncode == 0
