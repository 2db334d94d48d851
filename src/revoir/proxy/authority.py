"""The proxy's certificate authority, and the certificates that it issues for origins. Nothing here installs it."""

import ipaddress
import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from filelock import FileLock

from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.system.files import private_folder, write_private

_AUTHORITY_LIFE = timedelta(days=3650)
_LEAF_LIFE = timedelta(days=30)
_CLOCK_SKEW = timedelta(days=2)
_Key = ec.EllipticCurvePrivateKey


class Authority:
    """One for each home, made on first use. The key's file also holds the certificate, so the two always agree."""

    def __init__(self, home: Path) -> None:
        self._folder = private_folder(home / "ca")
        self.certificate_path = self._folder / "revoir-ca.pem"
        key_path = self._folder / "revoir-ca.key"
        with FileLock(self._folder / "lock", mode=0o600):
            if not key_path.exists():
                write_private(key_path, _new_authority())
            self._key, self._certificate = _read_authority(key_path)
            public = self._certificate.public_bytes(Encoding.PEM)
            if not self.certificate_path.exists() or self.certificate_path.read_bytes() != public:
                write_private(self.certificate_path, public)
        self._contexts = lru_cache(limits.PROXY_CERTIFICATES)(self._new_context)

    def context_for(self, *hosts: str) -> ssl.SSLContext:
        """Issued anew each day, so that a proxy which runs for months never presents an expired certificate."""
        return self._contexts(hosts, datetime.now(UTC).toordinal())

    def _new_context(self, hosts: tuple[str, ...], _day: int) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with tempfile.TemporaryDirectory(dir=private_folder(self._folder)) as folder:  # ssl loads only from files.
            leaf = Path(folder, "leaf.pem")
            leaf.write_bytes(self._issue(hosts))
            context.load_cert_chain(leaf)
        return context

    def _issue(self, hosts: tuple[str, ...]) -> bytes:
        """The host is not in the common name, which browsers ignore and which holds only 64 characters."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _builder(_name("Revoir proxy"), self._certificate.subject, key, _LEAF_LIFE, is_authority=False)
            .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        return _pem(key, certificate)


def _new_authority() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(f"Revoir CA {secrets.token_hex(4)}")  # Trust stores confuse authorities that share a name.
    return _pem(key, _builder(name, name, key, _AUTHORITY_LIFE, is_authority=True).sign(key, hashes.SHA256()))


def _read_authority(path: Path) -> tuple[_Key, x509.Certificate]:
    remedy = "Delete it to get a new authority, which your clients must then trust."
    pem = path.read_bytes()
    try:
        key, certificate = load_pem_private_key(pem, None), x509.load_pem_x509_certificate(pem)
    except (ValueError, TypeError):
        raise RevoirError(f"{path} is damaged. {remedy}") from None
    if not isinstance(key, _Key) or key.public_key() != certificate.public_key():
        raise RevoirError(f"{path} does not hold a key and certificate that Revoir made. {remedy}")
    if certificate.not_valid_after_utc < datetime.now(UTC):
        raise RevoirError(f"{path} has expired. {remedy}")
    return key, certificate


def _builder(
    subject: x509.Name, issuer: x509.Name, key: _Key, life: timedelta, *, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name(
        [x509.NameAttribute(NameOID.ORGANIZATION_NAME, "Revoir"), x509.NameAttribute(NameOID.COMMON_NAME, common_name)]
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.rstrip("."))


def _pem(key: _Key, certificate: x509.Certificate) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate.public_bytes(Encoding.PEM)
