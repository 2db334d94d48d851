"""The proxy auto-configuration file. Browsers fetch it with no credential, so it tells the proxy's port and no more."""

from importlib.resources import files

from aiohttp import web

from revoir.home.user import User
from revoir.proxy.reach import is_own_port
from revoir.proxy.server import DEFAULT_PROXY_PORT

PAC_PATH = "/proxy.pac"
_SCRIPT = files(__package__).joinpath("templates/proxy.pac").read_text("utf-8")


def running_proxy_port(user: User) -> int | None:
    ports = (lock.stem.removeprefix("proxy-") for lock in user.folder.glob("proxy-*.lock"))
    return min((int(port) for port in ports if port.isdecimal() and is_own_port(user.home, int(port))), default=None)


def pac_file(user: User) -> web.Response:
    script = _SCRIPT.replace("{{ port }}", str(running_proxy_port(user) or DEFAULT_PROXY_PORT))
    return web.Response(text=script, content_type="application/x-ns-proxy-autoconfig")
