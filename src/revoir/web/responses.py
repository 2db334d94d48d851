"""The manager's own pages, and the way views are run."""

import asyncio
import functools
from collections.abc import Callable

import jinja2
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from revoir.home.user import COMMON
from revoir.model import moments, text
from revoir.model.addresses import urls
from revoir.model.redaction.stand_ins import has_stand_in
from revoir.web import addresses
from revoir.web.drafts import Draft
from revoir.web.guard import policies, stamps
from revoir.web.reader import READER, SENDER, TYPED, Reader

_EMBEDDED = ("embed", "object")
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("revoir.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(addresses=addresses, style_sheet=policies.STYLE_SHEET)
_templates.tests.update(with_stand_in=has_stand_in)
_templates.filters.update(
    counted=text.counted,
    duration=text.human_duration,
    host=urls.host_of,
    human_time=moments.human_time,
    printable=text.printable,
    rfc3339=moments.rfc3339,
    size=text.human_size,
)


def view(function: Callable[[web.Request, Reader], web.Response]) -> Handler:
    """Run a view on a worker thread, where it may wait for the archive."""

    def run(request: web.Request, reader: Reader) -> web.Response:
        reader.drop_the_forgotten()
        return function(request, reader)

    @functools.wraps(function)
    async def handler(request: web.Request) -> web.Response:
        return await asyncio.to_thread(run, request, request[READER])

    return handler


def is_navigation(request: web.Request) -> bool:
    """Whether a browser will show the answer as a tab's document."""
    if destination := request.headers.get("Sec-Fetch-Dest"):
        return destination == "document"
    return "Upgrade-Insecure-Requests" in request.headers


def is_for_json_api(request: web.Request) -> bool:
    return request.path.startswith("/api/")


def wants_html(request: web.Request) -> bool:
    accepts = "text/html" in request.headers.get("Accept", "") or request.headers.get("Sec-Fetch-Dest") in _EMBEDDED
    return accepts and not is_for_json_api(request)


def render(request: web.Request, template: str, status: int = 200, **values: object) -> web.Response:
    reader = request.get(READER)  # A request that was refused may learn nothing.
    state = reader.library.status() if reader else None
    values["modes"] = reader.library.proxy_modes() if reader else None
    in_common = reader is not None and reader.user.name == COMMON
    values["rule_news"] = reader.library.count_rule_news() if reader else 0
    stamp = stamps.stamp_of(request[SENDER]) if reader else ""
    is_tab = request.method == "GET" and is_navigation(request)
    draft = (reader.drafts.take(request.rel_url.raw_path) if reader and is_tab else None) or Draft()
    values |= {
        "stamp": stamp,
        "signed_in": request[SENDER].name if reader else None,
        "own_address": request.raw_path if request.method == "GET" else "",
        "draft": draft,
        "draft_fields": msgspec.json.encode(draft.fields).decode(),
        "typed": request[TYPED].texts if TYPED in request and status >= 400 else [],
    }
    html = _templates.get_template(template).render(values, state=state, in_common=in_common, path=request.path)
    html = stamps.stamped(html, stamp) if reader else html
    status = 400 if draft.has_failed else status
    headers = {policies.CSP: policies.manager_policy(request)}
    return web.Response(status=status, text=text.well_formed(html), content_type="text/html", headers=headers)


def notice(request: web.Request, status: int, title: str, message: str, *actions: tuple[str, str]) -> web.Response:
    """A short answer: a page for a browser, and plain text for other clients. An action is a label and an address."""
    if is_for_json_api(request):
        return json_error(status, f"{title}: {message}")
    if not wants_html(request):
        lines = [f"{title}. {message}", *(f"{label}: {address}" for label, address in actions)]
        return web.Response(status=status, text="".join(f"{text.printable(line)}\n" for line in lines))
    framed = not is_navigation(request)
    return render(request, "notice.html", status, title=title, message=message, actions=actions, framed=framed)


def json_error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
