"""The switch between live and a moment, and the address box."""

import re
from urllib.parse import urlencode

from aiohttp import web

from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.model import limits
from revoir.model.addresses.commands import Command, Verb, named, parse_command
from revoir.model.addresses.urls import page_url, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, Moment, exact_stamp
from revoir.web import addresses
from revoir.web.forms import Form, form_view
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@routes.get("/past")
@view
def switch(request: web.Request, reader: Reader) -> web.Response:
    return _switch_page(request, request.query.get("moment", ""), THIS_COMPUTER)


@routes.post("/past")
@form_view
def enter(form: Form, reader: Reader) -> web.Response:
    given = dict(form.pairs)
    moment, address = given.get("moment", ""), given.get("address") or THIS_COMPUTER
    clock = "" if given.get("clock") == given.get("was.clock") else given.get("clock", "")
    try:
        reader.library.enter_past(moment, address, clock=clock)
    except BadInputError as error:
        return _switch_page(form.request, moment, address, str(error), clock)
    return redirect("/past")


@routes.post("/past/live")
@form_view
def go_live(form: Form, reader: Reader) -> web.Response:
    reader.library.go_live(dict(form.pairs).get("address") or THIS_COMPUTER)
    return redirect("/past")


@routes.get("/go")
@view
def go(request: web.Request, reader: Reader) -> web.Response:
    """Only looks: a command typed here leaves the proxy's mode as it is."""
    text = request.query.get("address") or request.query.get("q", "")
    if "q" in request.query and not _is_address(reader, text):
        return redirect(f"/search?{urlencode({'q': text})}")
    command = parse_command(text)
    if command is None:
        stay = Modes(reader.user).of(THIS_COMPUTER)
        return redirect(addresses.at_moment(_spelled(stay.snapshot.moment) if stay else "last", typed_url(text)))
    if command.verb is Verb.SEARCH:
        found = reader.library.pages_with(command.keys, limits.LISTED_ROWS + 1)
        shown = found[: limits.LISTED_ROWS]
        return render(request, "found.html", keys=command.keys, pages=shown, has_more=len(found) > len(shown))
    return redirect(_address_of(command))


def _is_address(reader: Reader, text: str) -> bool:
    """`os.path` is a word to search for, unless a page of that name is stored."""
    if re.fullmatch(r"https?://\S+|#[^#]+#\S*", text.strip(), re.IGNORECASE):
        return True
    try:
        return reader.resolver.first_visit(page_url(typed_url(text))) is not None
    except BadInputError:
        return False


def _address_of(command: Command) -> str:
    if command.url is None:
        return f"/past?{urlencode({'moment': _spelled(command.moment)})}" if command.moment else "/past"
    if command.moment:
        return addresses.at_moment(_spelled(command.moment), command.url)
    return addresses.at_moment({Verb.FIRST: "first", Verb.INDEX: "*"}.get(command.verb, "last"), command.url)


def _spelled(moment: Moment) -> str:
    return ("" if moment.since == BEGINNING else f"{exact_stamp(moment.since)}-") + exact_stamp(moment.until)


def _switch_page(request: web.Request, moment: str, address: str, problem: str = "", clock: str = "") -> web.Response:
    user = request[READER].user
    return render(
        request,
        "past.html",
        400 if problem else 200,
        stays={address: named(stay.snapshot.moment) for address, stay in Modes(user).all().items()},
        this_computer=THIS_COMPUTER,
        clock=clock or user.settings().clock,
        saved_clock=user.settings().clock,
        moment=moment,
        address=address,
        problem=problem,
    )
