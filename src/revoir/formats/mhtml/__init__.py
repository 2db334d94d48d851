"""Reading MHTML (RFC 2557), a page and its components saved as one MIME message."""

from email.message import Message
from typing import BinaryIO

from revoir.formats.importing.files import UnknownFormatError
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.mhtml.inlining import rendering_of
from revoir.formats.mhtml.parts import Part, header_text, read_header, read_parts
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.errors import BadInputError
from revoir.model.http.body import Body
from revoir.model.http.purposes import kind_answered
from revoir.model.markup.sources import outline
from revoir.model.moments import now, parse_http_date
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.protocol.messages import ImportedRendering


def read(file: BinaryIO, importer: Importer) -> None:
    message = read_header(file)
    parts = read_parts(file, message)
    if (root := next(parts, None)) is None:
        raise BadInputError("it holds no page.")
    before = []
    start = str(message.get_param("start") or "").strip("<>")
    while start and root.cid != f"cid:{start}" and (following := next(parts, None)):
        before.append(root)
        root = following
    page = _Page(message, root, importer)
    try:
        for part in before:
            page.add(part)
        for part in parts:
            page.add(part)
    finally:
        page.finish()


class _Page:
    def __init__(self, message: Message, root: Part, importer: Importer) -> None:
        location = header_text(message, "snapshot-content-location") or root.location
        url = normalised(location or header_text(message, "content-location"))
        if url is None:
            raise UnknownFormatError("it does not name the web address that it was saved from.")
        saved = parse_http_date(header_text(message, "date"))
        self._importer, self._root = importer, root
        self._inlined: dict[str, Part] = {}
        self._inlined_bytes = 0
        title = outline(url, [root.data], root.content_type).title or header_text(message, "subject")
        uid = derived_uid("mhtml", url, saved or 0, Body(root.data).sha256.hex())
        self._visit = Visit(url, saved or now(), Via.IMPORT, title, uid=uid)
        self._is_repeat = False
        if not saved:  # Its exchanges would be stored again, at a new time.
            importer.flush()
            self._is_repeat = importer.archive.visits.page_of(uid) is not None
            importer.warn("it has no date, so the visit is dated when it was first imported")
        importer.visit(self._visit)
        self._store(url, root, Kind.DOCUMENT, Role.SOURCE)

    def add(self, part: Part) -> None:
        url = absolute(self._visit.url, part.location) if part.location else None
        is_on_web = url is not None and is_web(url)
        if url and is_on_web and not self._importer.allows(url):
            return
        if url and is_on_web and without_fragment(url) != without_fragment(self._visit.url):
            kind = Kind.FRAME if part.is_html else kind_answered(Request(url), part.media_type)
            self._store(url, part, kind, Role.COMPONENT)
        if part.cid or not is_on_web:
            self._inlined_bytes += len(part.data)
            if self._inlined_bytes <= limits.RENDERING_CHARACTERS:
                references = (part.cid, "" if is_on_web else part.location)
                self._inlined.update(dict.fromkeys(filter(None, references), part))

    def finish(self) -> None:
        if self._root.is_html and not self._is_repeat:
            html, is_whole = rendering_of(self._root, self._inlined)
            if not is_whole or self._inlined_bytes > limits.RENDERING_CHARACTERS:
                self._importer.warn("the page is so large that some of its parts were left out of its rendering")
            self._importer.add(ImportedRendering(Rendering(html, self._visit.started), self._visit))

    def _store(self, url: str, part: Part, kind: Kind, role: Role) -> None:
        if not self._is_repeat:
            headers = (("Content-Type", part.content_type),)
            exchange = Exchange(Request(url), self._visit.started, kind, 200, headers, Body(part.data))
            self._importer.exchange(exchange, self._visit, role)
