"""Where the manager listens, and under which names and certificate."""

import ipaddress
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from revoir.home.managers import LOOPBACK
from revoir.model.errors import BadInputError
from revoir.proxy.authority import Authority


@dataclass(frozen=True, slots=True)
class Exposure:
    """`names` are those that a Host header may give, the one for links first.

    `current_tls` is asked at each handshake, which keeps a certificate of Revoir's own fresh.
    """

    address: str = LOOPBACK
    names: tuple[str, ...] = (LOOPBACK, "localhost")
    current_tls: Callable[[], ssl.SSLContext] | None = None

    @classmethod
    def over_tls(cls, home: Path, address: str, name: str | None, certificate: Path | None, key: Path | None) -> Self:
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            raise BadInputError(f"--host takes an IP address of this machine, not {address!r}.") from None
        if parsed.is_unspecified and not name:
            raise BadInputError(f"--host {address} needs --name: the name or address by which others reach Revoir.")
        names = [*([_checked(name)] if name else []), *([] if parsed.is_unspecified else [str(parsed)])]
        given = certificate and _given(certificate, key)
        tls = (lambda: given) if given else partial(Authority(home).context_for, *names)
        return cls(str(parsed), tuple(f"[{each}]" if ":" in each else each for each in names), tls)

    def listening_tls(self) -> ssl.SSLContext | None:
        """For a listener that takes one context for good."""
        if not (current := self.current_tls):
            return None

        def choose(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
            connection.context = current()

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = choose
        return context

    @property
    def base(self) -> str:
        """An origin without its port."""
        return f"{'https' if self.current_tls else 'http'}://{self.names[0]}"


def _checked(name: str) -> str:
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        if re.fullmatch(r"[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*", name.lower()):
            return name.lower()
        raise BadInputError(f"--name takes a host name such as archive.example.org, not {name!r}.") from None


def _given(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key)
    except ssl.SSLError:
        raise BadInputError(
            f"{certificate} is not a PEM certificate whose key is in {key or 'the same file'}."
        ) from None
    return context
