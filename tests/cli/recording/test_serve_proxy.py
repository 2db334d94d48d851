import re
import subprocess

import trustme

from tests.support.command import Revoir
from tests.support.servers.site import Site


def test_curl_records_through_serve_and_sigterm_flushes(user, tmp_path):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "origins.pem")
    revoir = Revoir(user.home, SSL_CERT_FILE=str(tmp_path / "origins.pem"), no_proxy="*")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with Site(ca=ca) as site, revoir.start("serve", "--port", 0, "--proxy-port", 0, **pipes) as server:
        try:
            site["/private"] = "<title>Ferns</title>"
            assert "/sign-in" in server.stdout.readline()
            port = re.search(r"proxy is at http://127.0.0.1:(\d+)", server.stderr.readline())[1]
            assert b"--proxy-port" in revoir("serve", "--port", 0, "--proxy-port", port, expect=2).stderr
            proxy, authority = f"http://default:{user.token()}@127.0.0.1:{port}", revoir("ca").stdout.strip()
            curl = ["curl", "-qsS", "--noproxy", "", "-x", proxy, "--cacert", authority, site.url("/private")]
            assert subprocess.check_output(curl, timeout=60) == b"<title>Ferns</title>"
        finally:
            server.terminate()
            output = "".join(server.communicate(timeout=60))
    assert (server.returncode, "private" in output, "Traceback" in output) == (0, False, False)
    assert revoir("cat", site.url("/private")).stdout == b"<title>Ferns</title>"


def test_an_unusable_environment_is_named(user, tmp_path):
    for name, value in (("SSL_CERT_FILE", str(tmp_path / "absent")), ("https_proxy", "socks5://127.0.0.1")):
        assert name.upper().encode() in Revoir(user.home, **{name: value})("serve", "--port", 0, expect=2).stderr
