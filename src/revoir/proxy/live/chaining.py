"""The upstream proxies that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from revoir.model.errors import BadInputError
from revoir.model.http.headers import Headers
from revoir.proxy.failures import RelayError
from revoir.proxy.wire.targets import Origin, parse_target


@dataclass(frozen=True, slots=True)
class UpstreamProxy:
    origin: Origin
    credentials: Headers


def proxies_in(environment: Mapping[str, str]) -> dict[str, str]:
    """By scheme. A variable in lower case overrides its twin in capitals."""
    values = {name.lower(): value for name, value in sorted(environment.items())}
    return {name.removesuffix("_proxy"): value for name, value in values.items() if name.endswith("_proxy") and value}


class Chain:
    """`proxies` is as from `proxies_in`."""

    def __init__(self, proxies: Mapping[str, str]) -> None:
        self._proxies = {scheme: _parse(scheme, proxies[scheme]) for scheme in ("http", "https") if scheme in proxies}
        self._exempt = proxies.get("no", "").strip()

    def proxy_for(self, origin: Origin) -> UpstreamProxy | None:
        proxy = self._proxies.get(origin.scheme)
        return None if proxy is None or self._is_exempt(origin) else proxy

    def _is_exempt(self, origin: Origin) -> bool:
        names = origin.host_and_port, origin.host
        return any(proxy_bypass_environment(name, {"no": self._exempt}) for name in names) or any(
            _is_within(origin.host, entry.strip()) for entry in self._exempt.split(",") if "/" in entry
        )


def _is_within(host: str, network: str) -> bool:
    try:
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False


def _parse(scheme: str, value: str) -> UpstreamProxy:
    url = value.strip() if "://" in value else f"http://{value.strip()}"
    try:
        return UpstreamProxy(parse_target(url).origin, basic_login("Proxy-Authorization", url))
    except (RelayError, ValueError):
        # The value is not quoted: it may hold a password.
        raise BadInputError(f"{scheme.upper()}_PROXY must be an HTTP proxy, like http://proxy.example:3128.") from None


def basic_login(name: str, url: str) -> Headers:
    """The header of that name for the user and password in the URL, if it has any."""
    if "@" not in url or (parts := urlsplit(url)).username is None:
        return ()
    login = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
    return ((name, f"Basic {login}"),)
