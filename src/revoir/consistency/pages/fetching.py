"""Asking a live site for pages: one at a time, at a steady rate, with no cookies and no credentials."""

import asyncio
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from ipaddress import ip_address
from typing import cast
from urllib.request import getproxies_environment

import aiohttp
from yarl import URL

from revoir.model import limits
from revoir.model.addresses.urls import absolute, host_of, is_loopback, is_web, without_fragment
from revoir.model.errors import RevoirError
from revoir.model.gaps import unconfirmed_end
from revoir.model.http.body import Body
from revoir.model.http.headers import header, media_type
from revoir.model.moments import now
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.model.stored import problem
from revoir.model.text import well_formed
from revoir.model.values import Exchange, Kind, Request
from revoir.proxy.failures import RelayError, explained
from revoir.proxy.live.chaining import Chain
from revoir.proxy.wire.connections import AlertAwareConnector, new_loop
from revoir.proxy.wire.targets import parse_target

AGENT = "Revoir"
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = (
    ("User-Agent", f"{AGENT}/{version('revoir')}"),
    ("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
)


class FetchError(RevoirError):
    """A live page could not be had."""


class NoPageError(FetchError):
    """The URL holds something else, such as an image, or leads where the caller does not go."""


@dataclass(frozen=True, slots=True)
class Fetched:
    """The redirects on the way to an answer, and the answer."""

    redirects: tuple[Exchange, ...]
    answer: Exchange

    @property
    def url(self) -> str:
        return self.answer.request.url

    @property
    def content_type(self) -> str | None:
        return header(self.answer.headers, "content-type")

    @property
    def problem(self) -> str | None:
        return problem(self.answer.status, None)

    @property
    def data(self) -> bytes:
        return self.answer.body.read() if self.answer.body else b""


def is_page_type(content_type: str | None) -> bool:
    media = media_type(content_type)
    return media in ("", "text/html", "text/xml", "application/xml") or (
        media.endswith("+xml") and not media.startswith("image/")
    )


class Fetcher:
    """Blocks, so it must not be used on a thread that runs an event loop."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self._runner = asyncio.Runner(loop_factory=new_loop)
        self._session: aiohttp.ClientSession | None = None
        self._chain = Chain(getproxies_environment())
        self._last_answer: dict[str, float] = {}

    def close(self) -> None:
        if self._session:
            self._runner.run(self._session.close())
        self._runner.close()

    def get(self, url: str, may_follow: Callable[[str], bool] = lambda _: True, only_pages: bool = False) -> Fetched:
        """An answer with an error status is returned. Raises FetchError where there is no whole answer."""
        if has_stand_in(url):
            raise FetchError(f"cannot load {url}: {NOT_TO_BE_SENT}.")
        redirects: list[Exchange] = []
        for _ in range(limits.REDIRECTS + 1):
            exchange = self._paced(url, only_pages)
            location = header(exchange.headers, "location")
            if exchange.status not in _REDIRECTS or location is None:
                return Fetched(tuple(redirects), exchange)
            target = without_fragment(absolute(url, location) or "")
            if not is_web(target) or (_is_local(target) and not _is_local(url)):
                raise FetchError(f"{url} redirects to an address that is not on the web.")
            if not may_follow(target):
                raise NoPageError(f"{url} redirects to {target}, which the crawl leaves out.")
            redirects.append(exchange)
            url = target
        raise FetchError(f"{redirects[0].request.url} redirects more than {limits.REDIRECTS} times.")

    def _paced(self, url: str, only_pages: bool) -> Exchange:
        host = host_of(url)
        if host in self._last_answer:
            time.sleep(max(self._last_answer[host] + self.delay - time.monotonic(), 0))
        try:
            return self._runner.run(self._exchange(url, only_pages))
        except TimeoutError:
            raise FetchError(f"{url} did not arrive within {limits.FETCH_SECONDS} seconds.") from None
        except aiohttp.ClientConnectorCertificateError as error:
            raise FetchError(f"cannot load {url}: {explained(error.certificate_error)}.") from None
        except (aiohttp.ClientError, RelayError, UnicodeError) as error:
            is_refused = isinstance(error.__cause__, ConnectionRefusedError)
            raise FetchError(f"cannot load {url}: {'the connection was refused.' if is_refused else error}") from None
        finally:
            self._last_answer[host] = time.monotonic()

    async def _exchange(self, url: str, only_pages: bool) -> Exchange:
        self._session = self._session or aiohttp.ClientSession(
            connector=AlertAwareConnector(ssl.create_default_context()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=limits.FETCH_SECONDS),
            max_field_size=limits.HEADER_BYTES,
        )
        address, seen = URL(url, encoded=True), now()
        proxy = self._chain.proxy_for(parse_target(str(address.origin())).origin)
        login = proxy.credentials if proxy else ()
        async with self._session.get(
            address,
            headers=_HEADERS + (login if address.scheme == "http" else ()),
            allow_redirects=False,
            proxy=proxy.origin.url if proxy else None,
            proxy_headers=login,
        ) as response:
            headers = tuple((name, well_formed(value)) for name, value in response.headers.items())
            if only_pages and response.status < 300 and not is_page_type(header(headers, "content-type")):
                raise NoPageError(f"{url} is neither HTML nor XML.")
            body = await _read(url, response)
        is_unconfirmed = cast(AlertAwareConnector, self._session.connector).unconfirmed_body is response.content
        gap = unconfirmed_end(response.status) if is_unconfirmed else None
        return Exchange(Request(url, headers=_HEADERS), seen, Kind.DOCUMENT, response.status, headers, body, gap)


async def _read(url: str, response: aiohttp.ClientResponse) -> Body:
    body = Body()
    async for chunk in response.content.iter_chunked(256 * limits.KIB):
        body.write(chunk)
        if body.size > limits.FETCHED_BYTES:
            raise FetchError(f"{url} is over the limit of {limits.FETCHED_BYTES // limits.MIB} MiB for a page.")
    return body


def _is_local(url: str) -> bool:
    host = host_of(url)
    try:
        return not ip_address(host.strip("[]")).is_global
    except ValueError:
        return is_loopback(host)
