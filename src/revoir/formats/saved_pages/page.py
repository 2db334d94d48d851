"""The visit that a saved page makes."""

import re

from revoir.formats.importing.files import UnknownFormatError
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.saved_pages.inlining import Part
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.errors import LimitError
from revoir.model.http.body import Body
from revoir.model.http.purposes import kind_answered
from revoir.model.markup.sources import outline
from revoir.model.moments import DAY, now
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.protocol.messages import ImportedRendering


class SavedPage:
    """`kind` names the format. `title` serves if the document has none."""

    def __init__(self, kind: str, root: Part, saved: int | None, importer: Importer, title: str = "") -> None:
        if (url := normalised(root.location)) is None:
            raise UnknownFormatError("it does not name the web address that it was saved from.")
        saved = saved if saved and 0 < saved <= now() + DAY else None
        self._importer = importer
        title = outline(url, [root.data], root.content_type).title or title
        uid = derived_uid(kind, url, saved or 0, Body(root.data).sha256.hex())
        self._visit = Visit(url, saved or now(), Via.IMPORT, title, uid=uid)
        self._is_repeat = False
        if not saved:  # Its exchanges would be stored again, at a new time.
            importer.flush()
            self._is_repeat = importer.archive.visits.page_of(uid) is not None
            importer.warn("it has no date, so the visit is dated when it was first imported")
        importer.visit(self._visit)
        self._store(without_fragment(url), root, Kind.DOCUMENT, Role.SOURCE)

    def web_address(self, part: Part) -> str | None:
        url = absolute(self._visit.url, part.location) if part.location else None
        return url if url and is_web(url) else None

    def add_component(self, url: str, part: Part) -> None:
        if (url := without_fragment(url)) != without_fragment(self._visit.url):
            kind = Kind.FRAME if part.is_html else kind_answered(Request(url), part.media_type)
            self._store(url, part, kind, Role.COMPONENT)

    def add_rendering(self, markup: str, *, is_whole: bool) -> None:
        if not is_whole:
            self._importer.warn("the page is so large that some of its parts were left out of its rendering")
            markup = re.sub(r"(?i)<html(?=[\s>])", '<html data-revoir-truncated=""', markup, count=1)
        if not self._is_repeat:
            self._importer.add(ImportedRendering(Rendering(markup, self._visit.started), self._visit))

    def _store(self, url: str, part: Part, kind: Kind, role: Role) -> None:
        if not self._is_repeat:
            headers = (("Content-Type", part.content_type),)
            exchange = Exchange(Request(url), self._visit.started, kind, 200, headers, Body(part.data))
            self._importer.exchange(exchange, self._visit, role)


def check_size(size: int) -> None:
    """For a page that is held in memory as a whole."""
    if size > limits.IMPORTED_PART_BYTES:
        raise LimitError(f"it is over the limit of {limits.IMPORTED_PART_BYTES // limits.MIB} MiB for a saved page.")
