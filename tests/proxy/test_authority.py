import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store

from revoir.model import limits
from revoir.proxy.authority import Authority
from tests.support.servers.proxy import Proxied

LONG = ".".join(["a" * 60, "b" * 60, "test"])


def test_certificates_meet_the_rules_that_browsers_apply(user):
    """Only handshakes: a tunnel contacts no origin until it carries a request."""
    with Proxied(user) as proxy:
        store = Store([x509.load_pem_x509_certificate(proxy.authority.certificate_path.read_bytes())])
        names = [x509.DNSName(name) for name in ("a.com.au", LONG, "xn--bcher-kva.test")]
        for name in names + [x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", "::1")]:
            host = str(name.value)
            with proxy.tunnel(f"[{host}]:443" if ":" in host else f"{host}:443") as tunnel:
                secure = proxy.client_context().wrap_socket(tunnel, server_hostname=host)
            with secure:
                leaf = x509.load_der_x509_certificate(secure.getpeercert(binary_form=True))
            assert PolicyBuilder().store(store).build_server_verifier(name).verify(leaf, [])[0] == leaf


def test_the_cache_is_bounded_and_leaves_no_files(user, monkeypatch):
    monkeypatch.setattr(limits, "PROXY_CERTIFICATES", 2)
    authority = Authority(user.home)
    first = authority.context_for("a.test")
    assert authority.context_for("a.test") is first
    authority.context_for("b.test"), authority.context_for("c.test")
    assert authority.context_for("a.test") is not first
    assert {path.name for path in (user.home / "ca").iterdir()} <= {"lock", "revoir-ca.key", "revoir-ca.pem"}


def test_the_command_makes_one_private_authority(revoir):
    path = Path(revoir("ca").stdout.decode().strip())
    certificate, key = path.read_bytes(), path.with_suffix(".key")
    assert b"PRIVATE" not in certificate
    assert (key.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    path.unlink()
    revoir("ca")
    assert path.read_bytes() == certificate
    key.write_bytes(key.read_bytes()[:100])
    assert b"revoir-ca.key is damaged" in revoir("ca", expect=2).stderr
