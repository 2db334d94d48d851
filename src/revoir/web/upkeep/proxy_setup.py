"""How to point a browser, a phone or curl at the proxy."""

import shlex

from aiohttp import web

from revoir.home.managers import DEFAULT_PROXY_PORT
from revoir.proxy.authority import Authority
from revoir.web.reader import RUN, Reader
from revoir.web.responses import render, view
from revoir.web.upkeep.pac import PAC_PATH, proxy_host, running_proxy_port

routes = web.RouteTableDef()


@routes.get("/setup")
@view
def setup(request: web.Request, reader: Reader) -> web.Response:
    """The token is not shown: a browser's sign-in ends with this run, and must not be a way to a lasting one."""
    port = running_proxy_port(reader.user)
    return render(
        request,
        "proxy_setup.html",
        is_running=port is not None,
        port=port or DEFAULT_PROXY_PORT,
        name=reader.user.name,
        command="revoir" if reader.user.name == "default" else shlex.join(["revoir", "--user", reader.user.name]),
        pac=request.app[RUN].origin + PAC_PATH,
        host=proxy_host(request),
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
