"""Who is signed in, and their part in the common archive."""

from contextlib import suppress

from aiohttp import web

from revoir.model.errors import ArchiveError
from revoir.web.forms import Form, form_view
from revoir.web.guard.access import COMMON_ENTRY_PATH, cookie_of
from revoir.web.reader import COMMON_PORT, RUN, Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/account")
@view
def account(request: web.Request, reader: Reader) -> web.Response:
    port = request.app.get(COMMON_PORT)
    entry = port and request.url.with_port(port).with_path(COMMON_ENTRY_PATH)
    group, warning = reader.library.common(), reader.library.plan_join_common()
    shown = {"name": reader.user.name, "group": group, "entry": entry, "warning": warning, "copies": None}
    if reader.user.name in group.members:
        with suppress(ArchiveError):  # Signing out must work while the common archive is locked or damaged.
            shown["copies"] = reader.library.plan_leave_common()
    return render(request, "account.html", 200, **shown)


@routes.post("/account/common")
@form_view
def choose(form: Form, reader: Reader) -> web.Response:
    if (choice := form.text("choice")) == "join":
        reader.library.join_common(in_plain_text=bool(form.all("in_plain_text")))
    elif choice == "leave":
        reader.library.leave_common()
    return redirect("/account")


@routes.post("/account/sign-out")
@view
def sign_out(request: web.Request, reader: Reader) -> web.Response:
    run, response = request.app[RUN], redirect("/")
    run.sign_out(reader.user, cookie_of(request))
    response.del_cookie(run.cookie_name)
    return response
