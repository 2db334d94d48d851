"""A stored PDF in the viewer: pictures of its pages, under its text and its links."""

from aiohttp import web

from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError, NotStoredError
from revoir.model.http.purposes import PDF
from revoir.model.stored import StoredExchange
from revoir.replay.content import Content, is_pdf
from revoir.replay.pdf.pages import pdf_pages, pdf_picture
from revoir.replay.resolver import Match, Resolution
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.elements import rewrite_link
from revoir.replay.rewrite.html import PAGE_STYLE
from revoir.replay.scope import ReplayScope
from revoir.web import addresses
from revoir.web.addresses import ID, ReplayAddresses
from revoir.web.guard import policies
from revoir.web.reader import READER, Reader
from revoir.web.responses import render, view
from revoir.web.viewer.bodies import stored_bytes

routes = web.RouteTableDef()


@routes.get(f"/replay/pdf/{{exchange:{ID}}}")
@view
def for_the_browsers_reader(request: web.Request, reader: Reader) -> web.Response:
    return stored_bytes(request, *_stored(request, reader), PDF, policies.ARCHIVED_PDF)


@routes.get(f"/replay/pdf/{{exchange:{ID}}}/{{number:{ID}}}")
@view
def picture(request: web.Request, reader: Reader) -> web.Response:
    _, content = _stored(request, reader)
    drawn = pdf_picture(_read(content), int(request.match_info["number"]), ErrorLog(reader.user).add)
    return web.Response(body=drawn, content_type="image/png")


def pages_response(
    request: web.Request, scope: ReplayScope, exchange: StoredExchange, content: Content
) -> web.Response:
    try:
        pages, problem = pdf_pages(_read(content), ErrorLog(request[READER].user).add), ""
    except (BadInputError, NotStoredError) as error:
        pages, problem = [], str(error)
    context = Context(exchange.url, exchange.url, ReplayAddresses(scope.name, request.raw_path))
    targets = {target for page in pages for _, target in page.links}
    links = {one: rewrite_link(f"#page={one}" if isinstance(one, int) else one, context) for one in targets}
    states = scope.link_states({url for _, url in links.values() if url})
    values = {"pages": pages, "problem": problem, "links": links, "states": states, "page_style": PAGE_STYLE}
    response = render(request, "pdf.html", 200, address=addresses.pdf(exchange.id), **values)
    response.headers[policies.CSP] = policies.PDF_PAGES
    return response


def _stored(request: web.Request, reader: Reader) -> tuple[StoredExchange, Content]:
    exchange = reader.resolver.exchange(int(request.match_info["exchange"]))
    content = exchange and reader.resolver.content(Resolution(exchange, Match.EXACT))
    if not (exchange and content and is_pdf(exchange, content)):
        raise NotStoredError("The archive holds no such PDF.")
    return exchange, content


def _read(content: Content) -> bytes:
    if content.size > limits.PARSED_BYTES:
        raise LimitError(f"It is over the viewer's limit of {limits.PARSED_BYTES // limits.MIB} MiB.")
    return content.read()
