"""The certificate authorities against which Revoir verifies servers."""

import os
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from revoir.model.errors import BadInputError


def trusted_authorities(environment: Mapping[str, str]) -> ssl.SSLContext:
    """A new client context. SSL_CERT_FILE and SSL_CERT_DIR are taken from `environment`, never from this process."""
    file, folders = environment.get("SSL_CERT_FILE"), environment.get("SSL_CERT_DIR")
    if sys.platform in ("darwin", "win32"):
        context = _verified_by_the_system(folders)
    else:
        context = _verified_by_openssl(file, folders)
    if file:
        try:
            context.load_verify_locations(file)
        except OSError:
            raise BadInputError(f"SSL_CERT_FILE names {file}, which is not a readable file of certificates.") from None
    return context


def _verified_by_openssl(file: str | None, folders: str | None) -> ssl.SSLContext:
    """Each variable takes the place of its default, as in OpenSSL."""
    context, default = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.get_default_verify_paths()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not file and os.path.isfile(default.openssl_cafile):
        context.load_verify_locations(default.openssl_cafile)
    context.load_verify_locations(capath=folders or default.openssl_capath)
    return context


def _verified_by_the_system(folders: str | None) -> ssl.SSLContext:
    """OpenSSL cannot read macOS's keychain, nor make Windows fetch an authority that it has not needed yet."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.__dict__["_aiofastnet_force_fallback_ssl"] = True  # Or it goes past truststore, and trusts nobody.
    for folder in filter(None, (folders or "").split(os.pathsep)):
        for path in Path(folder).glob("*.[0-9]"):  # The system is told only of those that are loaded.
            with suppress(OSError):
                context.load_verify_locations(path)
    return context
