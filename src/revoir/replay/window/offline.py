"""A browser context from which nothing reaches any network.

Interception does not see WebSockets, preconnects or WebRTC. So the context's proxy is dead, no name resolves, and
WebRTC may use nothing but that proxy. The proxy is set on the context because there no flag of a wrapper script can
override it. The context is off the record: what pages store never reaches the disk.
"""

import contextlib
import re
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from revoir.browser.launch import Browser, launch
from revoir.model.errors import BrowserError
from revoir.system.sockets import bind_exclusively

_WEBRTC_POLICY = "disable_non_proxied_udp"
_NO_BYPASS = "<-loopback>"
_FLAGS = (
    "--no-startup-window",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    f"--proxy-bypass-list={_NO_BYPASS}",
    f"--webrtc-ip-handling-policy={_WEBRTC_POLICY}",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-back-forward-cache",  # A page that comes back must ask again, so that its visit is known.
    "--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,HttpsFirstModeIncognito,Prerender2,Translate,"
    "MediaRouter,WebRtcHideLocalIpsWithMdns",
)


@dataclass(frozen=True, slots=True)
class OfflineBrowser:
    browser: Browser
    dead_proxy: str

    async def new_context(self) -> str:
        """Pages may run only in one of these."""
        root = self.browser.root
        made = await root.call("Target.createBrowserContext", proxyServer=self.dead_proxy, proxyBypassList=_NO_BYPASS)
        context: str = made["browserContextId"]
        await root.call("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
        return context


@contextlib.asynccontextmanager
async def offline_browser(
    profile: Path, flags: Sequence[str], *, headless: bool = False
) -> AsyncIterator[OfflineBrowser]:
    """It has no window yet."""
    with _dead_proxy() as proxy:
        async with launch(profile, headless=headless, flags=[*_FLAGS, f"--proxy-server={proxy}", *flags]) as browser:
            _require_webrtc_policy((await browser.root.call("SystemInfo.getInfo"))["commandLine"])
            yield OfflineBrowser(browser, proxy)


@contextlib.contextmanager
def _dead_proxy() -> Iterator[str]:
    """A port that is bound and never listened on refuses connections, and no other program can take it."""
    with socket.socket() as held:
        bind_exclusively(held, ("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def _require_webrtc_policy(command_line: str) -> None:
    """Of a repeated flag, the last counts."""
    if re.findall(r"-webrtc-ip-handling-policy=?(\w*)", command_line)[-1:] != [_WEBRTC_POLICY]:
        raise BrowserError(
            "the browser's start-up script overrides --webrtc-ip-handling-policy, so replay could reach the network. "
            "Remove that flag, or point REVOIR_BROWSER at the browser itself"
        )
