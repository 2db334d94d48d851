"""Who is signed in, and their part in the common archive."""

from aiohttp import web

from revoir.home.group import read_group, set_membership
from revoir.record.common import leave
from revoir.web.access import COMMON_ENTRY_PATH, cookie_of
from revoir.web.forms import Form, form_view
from revoir.web.reader import COMMON_PORT, RUN, Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/account")
@view
def account(request: web.Request, reader: Reader) -> web.Response:
    port = request.app.get(COMMON_PORT)
    entry = port and request.url.with_port(port).with_path(COMMON_ENTRY_PATH)
    return render(request, "account.html", name=reader.user.name, group=read_group(reader.user.home), entry=entry)


@routes.post("/account/common")
@form_view
def choose(form: Form, reader: Reader) -> web.Response:
    if (choice := form.text("choice")) == "join":
        set_membership(reader.user, is_member=True)
    elif choice == "leave":
        leave(reader.user)
    return redirect("/account")


@routes.post("/account/sign-out")
@view
def sign_out(request: web.Request, reader: Reader) -> web.Response:
    run, response = request.app[RUN], redirect("/")
    run.sign_out(reader.user, cookie_of(request))
    response.del_cookie(run.cookie_name)
    return response
