"""Reading Safari's web archives: property lists of a document, its resources, and an archive for each frame.

Safari runs the scripts again when it opens one, so the document is a source and no rendering.
"""

import plistlib
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.parsers.expat import ExpatError

import msgspec

from revoir.formats.importing.files import UNKNOWN_FORMAT, UnknownFormatError
from revoir.formats.importing.importer import Importer
from revoir.formats.saved_pages.inlining import Part
from revoir.formats.saved_pages.page import SavedPage, check_size
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import DAY, now, parse_http_date
from revoir.model.text import printable, well_formed

_MAIN = "WebMainResource"
_HEADERS_READ = 100
# plistlib lets through whatever a damaged file happens to cause.
_DAMAGE = (ValueError, ExpatError, LookupError, AttributeError, TypeError, OverflowError, RecursionError, MemoryError)


class _Resource(msgspec.Struct):
    url: str = msgspec.field(name="WebResourceURL", default="")
    data: bytes = msgspec.field(name="WebResourceData", default=b"")
    media_type: str = msgspec.field(name="WebResourceMIMEType", default="application/octet-stream")
    charset: str = msgspec.field(name="WebResourceTextEncodingName", default="")
    response: Any = msgspec.field(name="WebResourceResponse", default=None)

    @property
    def part(self) -> Part:
        content_type = f"{self.media_type}; charset={self.charset}" if self.charset else self.media_type
        return Part(well_formed(self.url), printable(content_type), self.data)


class _Archive(msgspec.Struct):
    main: _Resource = msgspec.field(name=_MAIN)
    resources: list[_Resource] = msgspec.field(name="WebSubresources", default_factory=list)
    frames: list[Any] = msgspec.field(name="WebSubframeArchives", default_factory=list)


def read(file: BinaryIO, importer: Importer) -> None:
    check_size(len(data := file.read(limits.IMPORTED_PART_BYTES + 1)))
    if _MAIN.encode() not in data:
        raise UnknownFormatError(UNKNOWN_FORMAT)
    root, *others = resources = _resources(_parse(data), importer)
    check_size(sum(len(one.data) + len(_response(one)) for one in resources))  # A list can name one body many times.
    saved = max((date for one in resources for date in _dates(one) if date <= now() + DAY), default=None)
    page = SavedPage("webarchive", root.part, saved, importer)
    if saved:
        importer.warn("Safari does not note when it saved a page, so the visit has the date of its latest response")
    unaddressed = 0
    for part in {one.url: one.part for one in others if not one.url.startswith("data:")}.values():
        if url := page.web_address(part):
            page.add_component(url, part)
        else:
            unaddressed += 1
    if unaddressed:
        importer.warn(f"left out frames and files that have no web address: {unaddressed:,}")


def _parse(data: bytes) -> Any:
    """None if it cannot be read."""
    try:
        return plistlib.loads(data)
    except _DAMAGE:
        return None


def _resources(top: object, importer: Importer) -> list[_Resource]:
    """The page's own document comes first. A frame may hold itself, which the limit ends too."""
    found: list[_Resource] = []
    unread, count = [top], 0
    while unread:
        try:
            archive = msgspec.convert(unread.pop(), _Archive)
        except (msgspec.ValidationError, UnicodeError):
            raise BadInputError("the web archive is cut short or corrupt.") from None
        count += len(archive.resources) + len(archive.frames)
        if not (found and importer.excludes(archive.main.part.location)):  # Such a frame takes its files with it.
            found += [archive.main, *archive.resources]
            unread += archive.frames
        if count >= limits.IMPORTED_COMPONENTS:
            raise LimitError(f"it is over the limit of {limits.IMPORTED_COMPONENTS:,} components for a page.")
    return found


def _response(resource: _Resource) -> bytes:
    return resource.response if isinstance(resource.response, bytes) else b""


def _dates(resource: _Resource) -> Iterator[int]:
    """A response is a keyed archive: a table of objects, in which a dictionary lists the places of its members."""
    archived = _parse(_response(resource))
    objects = archived.get("$objects") if isinstance(archived, dict) else None
    if not isinstance(objects, list):
        return
    texts = {plistlib.UID(place): one for place, one in enumerate(objects) if isinstance(one, str)}
    for one in {id(one): one for one in objects}.values():
        match one:
            case {"NS.keys": list(names), "NS.objects": list(values)}:
                for pair in zip(names[:_HEADERS_READ], values, strict=False):
                    name, value = (texts.get(place, "") if isinstance(place, plistlib.UID) else "" for place in pair)
                    if name in ("Date", "date") and (date := parse_http_date(value[:100])):
                        yield date
