"""The upstream proxies that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from revoir.model.errors import BadInputError
from revoir.model.headers import Headers
from revoir.proxy.failures import RelayError
from revoir.proxy.targets import Origin, parse_target


@dataclass(frozen=True, slots=True)
class UpstreamProxy:
    origin: Origin
    credentials: Headers


class Chain:
    """`proxies` is as from `urllib.request.getproxies_environment`."""

    def __init__(self, proxies: Mapping[str, str]) -> None:
        self._proxies = {scheme: _parse(scheme, proxies[scheme]) for scheme in ("http", "https") if scheme in proxies}
        self._exceptions = {"no": proxies.get("no", "").strip()}

    def proxy_for(self, origin: Origin) -> UpstreamProxy | None:
        proxy = self._proxies.get(origin.scheme)
        if proxy is None or any(
            proxy_bypass_environment(name, self._exceptions) for name in (origin.host_and_port, origin.host)
        ):
            return None
        return proxy


def _parse(scheme: str, value: str) -> UpstreamProxy:
    url = value.strip() if "://" in value else f"http://{value.strip()}"
    try:
        origin, parts = parse_target(url).origin, urlsplit(url)
    except (RelayError, ValueError):
        # The value is not quoted: it may hold a password.
        raise BadInputError(f"{scheme.upper()}_PROXY must be an HTTP proxy, like http://proxy.example:3128.") from None
    if parts.username is None:
        return UpstreamProxy(origin, ())
    login = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
    return UpstreamProxy(origin, (("Proxy-Authorization", f"Basic {login}"),))
