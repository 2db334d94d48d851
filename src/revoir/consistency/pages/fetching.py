"""Asking a live site for pages: one at a time, at a steady rate, with no cookies and no credentials."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path
from string import punctuation
from urllib.parse import quote

from revoir.model import limits
from revoir.model.addresses.urls import absolute, host_of, is_loopback, is_web, without_fragment
from revoir.model.errors import LimitError, RevoirError
from revoir.model.gaps import unconfirmed_end
from revoir.model.http.body import Body
from revoir.model.http.encodings import UndecodableError, decoded
from revoir.model.http.headers import Headers, header, media_type
from revoir.model.http.purposes import REDIRECTS
from revoir.model.moments import now
from revoir.model.redaction.stand_ins import NOT_TO_BE_SENT, has_stand_in
from revoir.model.stored import problem
from revoir.model.text import well_formed
from revoir.model.values import Exchange, Kind, Request
from revoir.proxy.failures import RelayError, Timeouts, explained
from revoir.proxy.live.chaining import Chain, basic_login, proxies_in
from revoir.proxy.live.reach import STRANGER
from revoir.proxy.live.upstream import Asker, OriginConnection, Upstream
from revoir.proxy.wire.connections import new_loop
from revoir.proxy.wire.responses import OriginResponse, read_response
from revoir.proxy.wire.targets import Target, parse_target
from revoir.system.trust import trusted_authorities

AGENT = "Revoir"
_THIS_MACHINE = Asker()
_ENCODINGS = ("Accept-Encoding", "gzip, deflate, br")
_USER_AGENT = ("User-Agent", f"{AGENT}/{version('revoir')}")
_PAGES = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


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
    """Blocks, so it must not be used on a thread that runs an event loop. `environment` names proxies and trust.

    It keeps off the ports of `home`, and off private addresses for any URL but one that `may_be_private`.
    """

    def __init__(
        self,
        delay: float,
        environment: Mapping[str, str] = os.environ,
        *,
        accept: str = _PAGES,
        home: Path | None = None,
        may_be_private: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self.delay = delay
        self._headers, self._may_be_private = (_USER_AGENT, ("Accept", accept)), may_be_private
        self._upstream = Upstream(home, Chain(proxies_in(environment)), trusted_authorities(environment), Timeouts())
        self._runner = asyncio.Runner(loop_factory=new_loop)
        self._last_answer: dict[str, float] = {}

    def close(self) -> None:
        self._upstream.close_idle(0)
        self._runner.close()

    def get(self, url: str, may_follow: Callable[[str], bool] = lambda _: True, only_pages: bool = False) -> Fetched:
        """An answer with an error status is returned. Raises FetchError where there is no whole answer."""
        if has_stand_in(url):
            raise FetchError(f"cannot load {url}: {NOT_TO_BE_SENT}.")
        redirects: list[Exchange] = []
        for _ in range(limits.REDIRECTS + 1):
            exchange = self._paced(url, only_pages)
            location = header(exchange.headers, "location")
            if exchange.status not in REDIRECTS or location is None:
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
        except (RelayError, OSError, UndecodableError, LimitError) as error:
            cause = explained(error) if isinstance(error, OSError) else error
            is_refused = isinstance(error, ConnectionRefusedError)
            raise FetchError(f"cannot load {url}: {'the connection was refused' if is_refused else cause}.") from None
        finally:
            self._last_answer[host] = time.monotonic()

    async def _exchange(self, url: str, only_pages: bool) -> Exchange:
        target, seen = parse_target(quote(url, safe=punctuation)), now()
        asking = (*self._headers, _ENCODINGS, *basic_login("Authorization", url))
        asker = _THIS_MACHINE if self._may_be_private(url) else Asker(address=STRANGER)
        async with asyncio.timeout(limits.FETCH_SECONDS):
            connection, response = await ask(self._upstream, "GET", target, asking, asker=asker)
            try:
                headers = tuple((name, well_formed(value)) for name, value in response.headers)
                if only_pages and response.status < 300 and not is_page_type(header(headers, "content-type")):
                    raise NoPageError(f"{url} is neither HTML nor XML.")
                sent = Body()
                while data := await response.body.read(limits.FETCH_SECONDS):
                    _add(url, sent, data)
            finally:
                self._upstream.release(asker, target.origin, connection, response)
        body = Body()
        for data in decoded(sent.chunks(), header(headers, "content-encoding")):
            _add(url, body, data)
        gap = unconfirmed_end(response.status) if response.body.may_be_cut else None
        return Exchange(Request(url, headers=self._headers), seen, Kind.DOCUMENT, response.status, headers, body, gap)


async def ask(
    upstream: Upstream, method: str, target: Target, headers: Headers, body: bytes = b"", asker: Asker = _THIS_MACHINE
) -> tuple[OriginConnection, OriginResponse]:
    """One request, as far as the head of its final response."""

    async def ask_on(connection: OriginConnection) -> OriginResponse:
        page = target._replace(path=without_fragment(target.path))
        connection.send_head(method, page, (("Host", target.origin.authority), *headers))
        connection.write(body)
        connection.wait_at_most(limits.FETCH_SECONDS)
        while (response := await read_response(connection, method)).status < 200:
            pass
        return response

    return await upstream.ask(asker, target.origin, ask_on, is_repeatable=method == "GET")


def _add(url: str, body: Body, data: bytes) -> None:
    body.write(data)
    if body.size > limits.FETCHED_BYTES:
        raise FetchError(f"{url} is over the limit of {limits.FETCHED_BYTES // limits.MIB} MiB for a page.")


def _is_local(url: str) -> bool:
    host = host_of(url)
    try:
        return not ip_address(host.strip("[]")).is_global
    except ValueError:
        return is_loopback(host)
