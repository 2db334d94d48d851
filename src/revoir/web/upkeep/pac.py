"""The proxy auto-configuration file. Browsers fetch it with no credential, so it tells the proxy's port and no more."""

from importlib.resources import files

from aiohttp import web

from revoir.home.managers import DEFAULT_PROXY_PORT
from revoir.home.user import User
from revoir.proxy.live.reach import is_own_port
from revoir.web.reader import EXPOSURE, PROXY, READERS

PAC_PATH = "/proxy.pac"
_SCRIPT = files("revoir.web").joinpath("templates/proxy.pac").read_text("utf-8")


def running_proxy_port(user: User) -> int | None:
    ports = (lock.stem.removeprefix("proxy-") for lock in user.folder.glob("proxy-*.lock"))
    return min((int(port) for port in ports if port.isdecimal() and is_own_port(user.home, int(port))), default=None)


def proxy_host(request: web.Request) -> str:
    return request.app[EXPOSURE].names[0]


def pac_file(request: web.Request) -> web.Response:
    port = request.app[PROXY][1] if PROXY in request.app else running_proxy_port(request.app[READERS].owner)
    script = _SCRIPT.replace("{{ host }}", proxy_host(request)).replace("{{ port }}", str(port or DEFAULT_PROXY_PORT))
    script = script.replace("{{ kind }}", "HTTPS" if request.secure else "PROXY")
    return web.Response(text=script, content_type="application/x-ns-proxy-autoconfig")
