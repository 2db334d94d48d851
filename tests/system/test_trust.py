"""As macOS and Windows, truststore verifies with OpenSSL here, but is reached in the same way."""

import asyncio
import ssl
import subprocess
from types import SimpleNamespace

import aiofastnet
import pytest
import trustme

from revoir.model.errors import BadInputError
from revoir.system import trust

AUTHORITY = trustme.CA()


@pytest.fixture(params=["linux", "darwin"], autouse=True)
def platform(request, monkeypatch):
    monkeypatch.setattr(trust, "sys", SimpleNamespace(platform=request.param))
    return request.param


@pytest.fixture
def file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    return str(tmp_path / "authority.pem")


def is_trusted(environment, name="site.test"):
    async def connect():
        loop, origin = asyncio.get_running_loop(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert("site.test").configure_cert(origin)
        async with await loop.create_server(asyncio.Protocol, "127.0.0.1", 0, ssl=origin) as server:
            address, context = server.sockets[0].getsockname(), trust.trusted_authorities(environment)
            made = await aiofastnet.create_connection(
                loop, asyncio.Protocol, *address, ssl=context, server_hostname=name
            )
            made[0].abort()

    try:
        asyncio.run(connect())
    except ssl.SSLCertVerificationError:
        return False
    return True


def test_a_named_authority_is_trusted_for_its_own_names(file):
    assert is_trusted({"SSL_CERT_FILE": file})
    assert not is_trusted({"SSL_CERT_FILE": file}, "other.test")
    assert not is_trusted({})


def test_a_folder_of_authorities_is_trusted(file, tmp_path):
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    assert is_trusted({"SSL_CERT_DIR": str(tmp_path)})


@pytest.mark.parametrize("platform", ["linux"], indirect=True)
def test_the_variables_of_this_process_do_not_count(file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", file)
    assert not is_trusted({})


def test_a_file_that_cannot_be_used_is_named():
    with pytest.raises(BadInputError, match=r"SSL_CERT_FILE names /none\.pem"):
        trust.trusted_authorities({"SSL_CERT_FILE": "/none.pem"})
