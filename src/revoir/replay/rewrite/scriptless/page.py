"""A whole document: a source as if its scripts had started, or a rendering with pictures fetched later."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from revoir.model.addresses.urls import absolute, is_web, without_fragment
from revoir.model.markup.nesting import refuse_deep_nesting
from revoir.model.values import Kind
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.rewrite.html import rewrite_html
from revoir.replay.rewrite.scriptless import pictures, styles
from revoir.replay.rewrite.scriptless.noscript import Noscript
from revoir.replay.rewrite.scriptless.tags import PageTag, tags_in, with_edits

# A document with none of these has nothing to edit past its <body>, and looking is far quicker than reading it.
_SIGNS = (
    *("<noscript", "onload", "data-src", "data-lazy", "data-original", "data-echo", "data-actualsrc", "data-bg"),
    *("data-background", "data-aos", "data-href", "data-media", "opacity:", "loader", "loading-", "-invisible", "wow "),
)
_SHOWING = ("img", "video", "audio", "iframe", "frame", "embed", "object", "input", "textarea", "select")
_WAITING_WORDS = re.compile(r"(?i)load|wait|javascript|redirect|\.\.\.|…|&hellip;")
_LONGEST_WAITING = 120
_LONGEST_NOTICE = 500
_EMPTY_APPLICATION = re.compile(
    r"""<(?:div\s[^<>]{0,200}?(?<![-\w])id=["']?(?:root|app|__next|__nuxt|___gatsby|react-root|application)(?![-\w])
    [^<>]{0,200}+>\s*+</div|app-root[^<>]{0,200}+>[^<]{0,120}+</app-root)""",
    re.VERBOSE,
)


def rewrite_page(html: str, context: Context, fetched_later: Collection[str] = ()) -> RewrittenDocument:
    """As `rewrite_html`. A rendering changes only where one of its placeholders was `fetched_later`."""
    if context.scripts_ran and not fetched_later:
        return rewrite_html(html, context)
    refuse_deep_nesting(html.encode(errors="replace"))
    if context.scripts_ran:
        tags = list(tags_in(html))
        later = replace(_based(context, tags), loaded=fetched_later)
        for picture in pictures.pictures_in(tags):
            if any(map(later.was_loaded, _held_back(picture))):
                _load(picture)
        return rewrite_html(with_edits(html, tags), context)
    started, needs_scripts = _as_if_started(html, context)
    document = rewrite_html(started, replace(context, scripts_ran=True))
    document.needs_scripts = needs_scripts
    return document


def alternative_pictures(html: str, context: Context) -> Iterator[list[str]]:
    """For each picture that the document shows or holds back, the URLs of which any would do, the best first."""
    tags = list(tags_in(html if context.scripts_ran else _as_if_started(html, context)[0]))
    context = _based(context, tags)
    for *sources, tag in pictures.pictures_in(tags):
        if tag.name == "iframe" or (tag.name == "img" and pictures.is_tracker(tag)):
            continue
        picture = [*sources, tag]
        given = [address for one in picture[::-1] for address in pictures.given(one)]
        is_waiting = not given or (not context.scripts_ran and pictures.is_marked_lazy(tag))
        yield _web_urls(context, (is_waiting and _held_back(picture)) or given or [tag.get("src") or "data:,"])


def _as_if_started(html: str, context: Context) -> tuple[str, bool]:
    """Also gives whether the page needs its scripts to show anything."""
    lowered = html.lower()
    has_scripts = "<script" in lowered
    tags = _tags_to_edit(html, is_plain=not any(sign in lowered for sign in _SIGNS))
    context = _based(context, tags)
    noscripts = [Noscript.at(tag, position) for position, tag in enumerate(tags) if tag.name == "noscript"]
    for picture in pictures.pictures_in(tags):
        _load_if_sound(picture, context)
    text = "".join(tag.text_before for tag in tags)
    shows_media = any(tag.name in _SHOWING for tag in tags) or any(
        tag.name == "img" and not pictures.is_tracker(tag) for one in noscripts for tag in one.inside
    )
    is_blank = not shows_media and (not text or (len(text) <= _LONGEST_WAITING and bool(_WAITING_WORDS.search(text))))
    for tag in tags:
        if tag.name == "link":
            styles.apply_sheet(tag)
        elif has_scripts and tag.name in ("html", "body"):
            styles.show_root(tag)
        elif has_scripts and tag.name == "style":
            styles.stop_hiding_root(tag)
        elif has_scripts and not is_blank and tag.name != "script":
            styles.stop_waiting(tag)
    is_in_noscript = sum(one.characters for one in noscripts) > max(len(text), _LONGEST_NOTICE)
    named = _named(tags) if noscripts else set()
    for one in noscripts:
        if is_in_noscript or (is_blank and one.characters):
            one.show()
        else:
            one.show_fallbacks(tags, named)
    needs_scripts = has_scripts and (is_blank or is_in_noscript or bool(_EMPTY_APPLICATION.search(html)))
    return with_edits(html, tags), needs_scripts


def _tags_to_edit(html: str, *, is_plain: bool) -> list[PageTag]:
    """Of a plain document, only as many as show that it is not blank."""
    tags, characters = [], 0
    for tag in tags_in(html):
        tags.append(tag)
        characters += len(tag.text_before)
        if is_plain and characters > _LONGEST_WAITING:
            break
    return tags


def _based(context: Context, tags: Iterable[PageTag]) -> Context:
    base = next((tag for tag in tags if tag.name == "base" and "href" in tag.attributes), None)
    return context.with_base(base.get("href")) if base else context


def _web_urls(context: Context, addresses: list[str]) -> list[str]:
    urls = (absolute(context.base, address) for address in addresses)
    return [without_fragment(url) for url in urls if url and is_web(url)]


def _held_back(picture: list[PageTag]) -> list[str]:
    return [address for tag in picture[::-1] for address in pictures.held_back(tag.name, tag.attributes)]


def _load(picture: list[PageTag]) -> None:
    for tag in picture:
        if pictures.held_back(tag.name, tag.attributes):
            pictures.load(tag)
        elif tag.name == "source" and not pictures.given(tag):
            tag.attributes.pop("srcset", None)


def _load_if_sound(picture: list[PageTag], context: Context) -> None:
    """A stored picture is never given up for one that is not, and a larger copy for zooming is left alone."""
    tag, addresses = picture[-1], _held_back(picture)
    if not addresses:
        return
    is_stored, given = any(map(context.was_loaded, addresses)), pictures.given(tag)
    if tag.name == "iframe":  # It may be waiting for consent.
        should_load = is_stored and not given
    elif not given:
        should_load = True
    elif should_load := pictures.is_marked_lazy(tag) or "data-src" in tag.attributes:
        should_load = is_stored or not any(map(context.was_loaded, given))
    if should_load:
        _load(picture)
    if (should_load or pictures.is_marked_lazy(tag)) and not is_stored and tag.name != "iframe":
        context.needed.update(dict.fromkeys(_web_urls(context, addresses)[:1], Kind.IMAGE))


def _named(tags: list[PageTag]) -> set[str]:
    sheets = {tag.get("href") for tag in tags if tag.name == "link" and "stylesheet" in tag.get("rel").lower()}
    return sheets.union(*(pictures.given(tag) for tag in tags if tag.name == "img"))
