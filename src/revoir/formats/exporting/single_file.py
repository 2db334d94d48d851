"""One page as an HTML file that needs nothing else, with its components as data: URLs.

The viewer's rewriter disarms each document and leaves a marker wherever it would load something. Each marker is then
replaced with that component, which is itself rewritten first.
"""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cached_property
from html import escape
from importlib.resources import files
from secrets import token_hex
from typing import BinaryIO

from revoir.archive.archive import Archive
from revoir.formats.exporting.export import LOST_BODY, Export
from revoir.model import limits
from revoir.model.errors import BadInputError, DamageError, LimitError, NotStoredError, RevoirError
from revoir.model.gaps import Gap, is_damage, is_withheld
from revoir.model.http.body import Body
from revoir.model.http.headers import charset
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.markup.html import decode_html, html_codec
from revoir.model.moments import Moment, rfc3339
from revoir.model.stored import LaterRendering, StoredBody, StoredExchange, StoredRendering, StoredVisit
from revoir.model.text import counted
from revoir.model.values import Kind, Request
from revoir.record.privacy.refilter import Refilter
from revoir.replay.caveats import NEEDS_SCRIPTS
from revoir.replay.fonts import ScriptFonts
from revoir.replay.resolver import Resolver
from revoir.replay.rewrite.context import BLANK_FRAME, NOTHING, Context
from revoir.replay.rewrite.css import decode_css, is_refused_sheet, rewrite_css
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.rewrite.scriptless.page import rewrite_page
from revoir.replay.rewrite.xml import rewrite_xml
from revoir.replay.scope import LoadedUrls
from revoir.replay.states import doubt_about, made_later, time_of
from revoir.search.text import UTF8_HTML

_CHARSET = '<meta charset="utf-8">'  # The rewriter puts it first in the head.
_HEAD = files(__package__).joinpath("single_file_head.html").read_text("utf-8").replace("\n", "")
_INERT_TYPE = re.compile(r"(image|audio|video|font)/[-.\w]+|text/vtt", re.ASCII)
_FRAME_SOURCE = re.compile(r' src="data:text/html;charset=utf-8;base64,([^"#]*)[^"]*"')
_SCHEME = re.compile(rb'<html[^>]* data-revoir-scheme="(light|dark)"')
_DEPTH = 32
_FRAME_URL_CHARACTERS = 2 * limits.MIB  # Chromium opens no longer address.
_ID = re.compile(r"""(\sid="| (?:xlink:)?href="#|url\((?:&quot;|")?#)""")
_HIDDEN = "position:absolute;width:0;height:0;overflow:hidden"  # With display:none, gradients would not paint.


class _TooLargeError(RevoirError):
    """The whole file, so it is not caught where one component may be left out."""


def write(job: Export, file: BinaryIO) -> None:
    resolver = Resolver(job.archive)
    # One view, because a page that is still open may replace its latest state.
    with job.archive.snapshot():
        visit = _latest_with_content(job, resolver)
        inliner = _Inliner(job.archive, visit, job.filter)
        states, moment = job.archive.visits.states, job.chosen.shown_at
        state = resolver.rendering(visit, moment)
        if doubt := doubt_about(states, visit, moment):
            job.warn(doubt if state else f"{doubt} The file holds the page's source.")
        about = {"url": job.filter.url(visit.url), "seen": rfc3339(time_of(states, visit, state))}
        # Data of other visits has not been checked for what only the user could see.
        if isinstance(later := resolver.best_rendering(visit, moment), LaterRendering) and not later.has_borrowed_data:
            state, about["made-later"] = later, rfc3339(later.taken)
            job.warn(made_later(later))
        markup = _markup(job, inliner, resolver, visit, state)
    origin = "".join(f'<meta name="revoir-{name}" content="{escape(value)}">' for name, value in about.items())
    # The byte order mark holds however far into the file the head begins.
    file.write(markup.replace(_CHARSET, _CHARSET + _HEAD + origin, 1).encode("utf-8-sig", "replace"))
    job.progress(1, 1)
    if inliner.needs_scripts:
        job.warn(f"the file holds the page's source. {NEEDS_SCRIPTS}")
    for url, gap in inliner.damaged.items():
        job.report_missing(url, visit.started, gap)
    if left_out := {url: cause for url, cause in inliner.left_out.items() if url not in inliner.damaged}:
        url, cause = next(iter(left_out.items()))
        job.warn(f"left out {counted(len(left_out), 'component')}, such as {url}: {cause}.")


class _Markers:
    """The Addresses of one document. A target is a component, or the position of a nested frame."""

    def __init__(self) -> None:
        self.targets: list[tuple[str, Kind] | int] = []
        self.prefix = f"revoir-{token_hex(8)}-"  # No page can guess it.
        self.pattern = re.compile(rf"{self.prefix}(\d+)-")

    def component(self, url: str, kind: Kind) -> str:
        return self._mark((url, kind))

    def link(self, url: str) -> str:
        return url

    def frame(self, position: int) -> str:
        return self._mark(position)

    def _mark(self, target: tuple[str, Kind] | int) -> str:
        self.targets.append(target)
        return f"{self.prefix}{len(self.targets) - 1}-"


class _Inliner:
    """`left_out` gives the cause for each component that the page needed and the file lacks."""

    def __init__(self, archive: Archive, visit: StoredVisit, refilter: Refilter) -> None:
        self.left_out: dict[str, str] = {}
        self.damaged: dict[str, Gap | None] = {}
        self.needs_scripts = False
        self._archive = archive
        self._visit = visit
        self._filter = refilter
        self._resolver = Resolver(archive)
        self._loaded = LoadedUrls.of_visit(archive, visit)
        self._fetched_later = LoadedUrls.fetched_later(archive, visit)
        self._inlined: dict[tuple[str, Kind], str] = {}
        self._depth = 0
        self._scheme: str | None = None  # The visit's, since only the pictures for that one were loaded.
        self._room = limits.SINGLE_FILE_BYTES

    def read(self, body: StoredBody) -> bytes:
        if body.size > limits.PARSED_BYTES:
            raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB.")
        return self._archive.bodies.read(body.id)

    def html(self, data: bytes, content_type: str | None, url: str, base: str, *, is_rendering: bool) -> str:
        markers = _Markers()
        if is_rendering and not self._scheme and (scheme := _SCHEME.search(data)):
            self._scheme = scheme[1].decode()
        fonts = ScriptFonts(self._archive, self._visit)
        context = Context(url, base, markers, self._loaded, is_rendering, scheme=self._scheme, find_fonts=fonts)
        document = rewrite_page(decode_html(data, content_type), context, self._fetched_later)
        self.needs_scripts |= document.needs_scripts and not self._depth
        drawings: dict[str, str] = {}
        parts = []
        for part in document.parts:
            if part.startswith("<use "):
                part = _with_local_drawing(part, markers, drawings)
            part = self._fill(part, markers, document)
            parts.append(_with_srcdoc(part) if part.startswith("<iframe ") else part)
        parts += (self._drawing(url, prefix) for url, prefix in drawings.items())
        return self._filter.text("".join(parts), url)  # Last, since components are stored under their own addresses.

    def _fill(self, text: str, markers: _Markers, document: RewrittenDocument) -> str:
        def address(marker: re.Match[str]) -> str:
            target = markers.targets[int(marker[1])]
            if self._depth >= _DEPTH:
                url = document.frames[target].url if isinstance(target, int) else target[0]
                self.left_out[url] = f"it is nested more than {_DEPTH} deep"
                return NOTHING
            self._depth += 1
            try:
                if isinstance(target, int):
                    frame = document.frames[target]
                    markup = self.html(frame.html.encode(), UTF8_HTML, frame.url, frame.base, is_rendering=True)
                    return self._counted(_data_url(UTF8_HTML, markup.encode()))
                return self._counted(self._component(*target, is_needed=target[0] in document.needed))
            finally:
                self._depth -= 1

        return markers.pattern.sub(address, text)

    def _counted(self, address: str) -> str:
        self._room -= len(address)
        if self._room < 0:
            raise _TooLargeError(
                f"the page is over the limit of {limits.SINGLE_FILE_BYTES // limits.MIB} MiB for one HTML file. "
                "Export it to .wacz."
            )
        return address

    def _component(self, url: str, kind: Kind, *, is_needed: bool) -> str:
        if (url, kind) not in self._inlined:
            self._inlined[url, kind] = BLANK_FRAME if kind is Kind.FRAME else NOTHING  # This also ends any cycle.
            try:
                self._inlined[url, kind] = self._as_data_url(*self._stored(url), kind)
            except (NotStoredError, BadInputError) as error:
                if is_needed or url in self._loaded:
                    self.left_out[url] = str(error).rstrip(".")
        return self._inlined[url, kind]

    def _stored(self, url: str) -> tuple[StoredExchange, bytes]:
        found = self._resolver.follow(Request(url), Moment(self._visit.started), self._visit)
        content = self._resolver.content(found) if found else None
        if found and is_damage(found.exchange.error):
            self.damaged[url] = found.exchange.error
        if found is None or content is None:
            raise NotStoredError(found.exchange.problem if found else "it is not stored")
        if content.size > limits.SINGLE_FILE_COMPONENT_BYTES:
            raise LimitError(f"it is over the limit of {limits.SINGLE_FILE_COMPONENT_BYTES // limits.MIB} MiB")
        try:
            return found.exchange, content.read()
        except DamageError:
            self.damaged[url] = LOST_BODY
            raise NotStoredError(str(LOST_BODY)) from None

    def _as_data_url(self, exchange: StoredExchange, data: bytes, kind: Kind) -> str:
        """What it is for comes first, since servers often name the wrong type."""
        named = exchange.media_type
        if kind is Kind.STYLE:
            if not exchange.is_usable or is_refused_sheet(exchange, self._visit):
                raise NotStoredError(exchange.problem or "it is not a style sheet")
            return _data_url("text/css; charset=utf-8", self._css(exchange, data).encode(errors="replace"))
        if named == "image/svg+xml":
            return _data_url(named, self._svg(exchange, data).encode())
        if _INERT_TYPE.fullmatch(named):
            return _data_url(named, data)
        if kind is not Kind.FRAME:
            return _data_url("application/octet-stream", data)
        if named in ("", *HTML_TYPES):
            markup = self.html(data, exchange.content_type, exchange.url, exchange.url, is_rendering=False)
            return _data_url(UTF8_HTML, markup.encode())
        if named.startswith("text/") or named.endswith("json"):
            label = re.sub(r"[^-\w]", "", charset(exchange.content_type) or "utf-8")
            cleaned = self._filter.exchange(exchange, Body(data)).body
            return _data_url(f"text/plain; charset={label}", cleaned.read() if cleaned else data)
        raise BadInputError(f"a frame cannot show {named}")

    def _css(self, exchange: StoredExchange, data: bytes) -> str:
        css = decode_css(data, exchange.content_type, "utf-8" if data.isascii() else self._page_codec)
        markers = _Markers()
        context = Context(exchange.url, exchange.url, markers, self._loaded, scripts_ran=True, scheme=self._scheme)
        return self._fill(rewrite_css(css, context), markers, RewrittenDocument(needed=context.needed))

    @cached_property
    def _page_codec(self) -> str:
        source = self._resolver.source(self._visit)
        with suppress(DamageError):
            if source and source.body:
                return html_codec(self.read(source.body), source.content_type)
        return "utf-8"

    def _svg(self, exchange: StoredExchange, data: bytes) -> str:
        markers = _Markers()
        document = rewrite_xml(data, exchange.content_type, Context(exchange.url, exchange.url, markers))
        return self._fill(document.text(), markers, document)

    def _drawing(self, url: str, prefix: str) -> str:
        """Rewritten as HTML, since that is how the browser will read it."""
        if (url, Kind.OTHER) in self._inlined:
            return ""
        self._inlined[url, Kind.OTHER] = NOTHING  # For a drawing that leads back to itself.
        try:
            _, data = self._stored(url)
            return self._counted(_sprite(self.html(data, UTF8_HTML, url, url, is_rendering=False), prefix))
        except (NotStoredError, BadInputError) as error:
            self.left_out[url] = str(error).rstrip(".")
            return ""
        finally:
            del self._inlined[url, Kind.OTHER]


def _latest_with_content(job: Export, resolver: Resolver) -> StoredVisit:
    """A failed visit only if none is better."""
    for visit in sorted(job.chosen.visits(), key=lambda visit: (visit.outcome.rank, -visit.started, -visit.id)):
        source = resolver.source(visit)
        if (
            source.body or is_damage(source.error)
            if source and not is_withheld(source.error)
            else resolver.rendering(visit)
        ):
            return visit
    raise NotStoredError("the archive holds no content of that page.")


def _markup(
    job: Export, inliner: _Inliner, resolver: Resolver, visit: StoredVisit, rendering: StoredRendering | None
) -> str:
    source = resolver.source(visit)
    if source:
        with suppress(DamageError):  # It may name a secret that the rendering only shows, as in a password's input.
            job.filter.exchange(source)
    if not (source and source.media_type == "application/pdf") and rendering:
        try:
            return inliner.html(inliner.read(rendering.body), UTF8_HTML, visit.url, visit.url, is_rendering=True)
        except DamageError:
            job.report_missing(f"the rendering of {visit.url}, so the file shows its source", rendering.taken)
    if not rendering and (not source or is_withheld(source.error)):
        raise NotStoredError("the archive holds nothing of that page from so early a moment.")
    if not (source and source.body):
        raise NotStoredError(f"what the archive held of {visit.url} is damaged. Run `revoir verify`.")
    if source.media_type not in ("", *HTML_TYPES):
        raise BadInputError(f"{visit.url} is {source.media_type}, not HTML. `revoir cat` gives the file itself.")
    return inliner.html(inliner.read(source.body), source.content_type, source.url, source.url, is_rendering=False)


def _with_local_drawing(tag: str, markers: _Markers, drawings: dict[str, str]) -> str:
    """A `<use>` tag that points into its own document. `drawings` gains the file's URL, with a prefix for its ids."""

    def local(marker: re.Match[str]) -> str:
        target = markers.targets[int(marker[1])]
        assert not isinstance(target, int)
        return 'href="#' + drawings.setdefault(target[0], f"revoir-{token_hex(4)}-")

    return re.sub(f'href="{markers.pattern.pattern}#', local, tag)


def _with_srcdoc(tag: str) -> str:
    """For an `<iframe>` too large for an address. Smaller ones keep theirs, since `srcdoc` knows no quirks mode."""
    found = _FRAME_SOURCE.search(tag)
    if not found or len(found[0]) < _FRAME_URL_CHARACTERS:
        return tag
    return f'{tag[: found.start()]} srcdoc="{escape(b64decode(found[1]).decode())}"{tag[found.end() :]}'


def _data_url(content_type: str, data: bytes) -> str:
    return f"data:{content_type.replace(' ', '')};base64,{b64encode(data).decode()}"


def _sprite(markup: str, prefix: str) -> str:
    """An SVG file that `<use>` draws from. Browsers refuse a data: URL there, so the drawing joins the document.

    Its ids get a prefix, which keeps them apart from the page's.
    """
    drawing = _ID.sub(lambda found: found[0] + prefix, markup[markup.find("<svg") :]) if "<svg" in markup else ""
    return f'<svg aria-hidden="true" style="{_HIDDEN}">{drawing}</svg>'
