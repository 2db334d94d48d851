"""How to point a browser, a phone or curl at the proxy, and the auto-configuration file that does it."""

import shlex
from importlib.resources import files

from aiohttp import web

from revoir.home.managers import DEFAULT_PROXY_PORT
from revoir.home.user import User
from revoir.proxy.authority import Authority
from revoir.proxy.live.reach import is_own_port
from revoir.web.reader import EXPOSURE, PROXY, READERS, RUN, Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

PAC_PATH = "/proxy.pac"
_SCRIPT = files("revoir.web").joinpath("templates/proxy.pac").read_text("utf-8")


@routes.get("/setup")
@view
def setup(request: web.Request, reader: Reader) -> web.Response:
    """The token is not shown: a browser's sign-in ends with this run, and must not be a way to a lasting one."""
    port = _running_proxy_port(reader.user)
    return render(
        request,
        "proxy_setup.html",
        is_running=port is not None,
        port=port or DEFAULT_PROXY_PORT,
        name=reader.user.name,
        command="revoir" if reader.user.name == "default" else shlex.join(["revoir", "--user", reader.user.name]),
        pac=request.app[RUN].origin + PAC_PATH,
        host=_proxy_host(request),
        has_tls=request.secure,
    )


@routes.get("/setup/revoir-ca.crt")
@view
def certificate(_: web.Request, reader: Reader) -> web.Response:
    return web.Response(
        body=Authority(reader.user.home).certificate_path.read_bytes(),
        content_type="application/x-pem-file",
        headers={"Content-Disposition": 'attachment; filename="revoir-ca.crt"'},
    )


def pac_file(request: web.Request) -> web.Response:
    """Browsers fetch it with no credential, so it tells the proxy's port and no more."""
    port = request.app[PROXY][1] if PROXY in request.app else _running_proxy_port(request.app[READERS].owner)
    script = _SCRIPT.replace("{{ host }}", _proxy_host(request)).replace("{{ port }}", str(port or DEFAULT_PROXY_PORT))
    script = script.replace("{{ kind }}", "HTTPS" if request.secure else "PROXY")
    return web.Response(text=script, content_type="application/x-ns-proxy-autoconfig")


def _running_proxy_port(user: User) -> int | None:
    ports = (lock.stem.removeprefix("proxy-") for lock in user.folder.glob("proxy-*.lock"))
    return min((int(port) for port in ports if port.isdecimal() and is_own_port(user.home, int(port))), default=None)


def _proxy_host(request: web.Request) -> str:
    return request.app[EXPOSURE].names[0]
