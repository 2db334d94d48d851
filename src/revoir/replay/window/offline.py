"""A browser context from which nothing reaches any network.

Interception does not see WebSockets, preconnects or WebRTC. So the context's proxy is dead, no name resolves, and
WebRTC may use nothing but that proxy. The proxy is set on the context because there no flag of a wrapper script can
override it. The context is off the record: what pages store never reaches the disk.
"""

import contextlib
import re
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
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


@contextlib.asynccontextmanager
async def offline_browser(profile: Path, flags: Sequence[str]) -> AsyncIterator[tuple[Browser, str]]:
    """The browser, with no window yet, and the id of the only context in which pages may run."""
    with _dead_proxy() as proxy:
        async with launch(profile, headless=False, flags=[*_FLAGS, f"--proxy-server={proxy}", *flags]) as browser:
            root = browser.root
            _require_webrtc_policy((await root.call("SystemInfo.getInfo"))["commandLine"])
            made = await root.call("Target.createBrowserContext", proxyServer=proxy, proxyBypassList=_NO_BYPASS)
            context = made["browserContextId"]
            await root.call("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
            yield browser, context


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
