"""Style sheets that wait for a script, and what a page hides until its scripts have run."""

import re
from collections.abc import Iterator
from contextlib import suppress

import tinycss2

from revoir.replay.rewrite.scriptless.tags import PageTag

_ASSIGNED = re.compile(
    r"""\b(rel|media)(?:\s*=(?!=)|['"]\s*,)\s*['"`]([^'"`]*)|removeAttribute\(\s*['"](media)""", re.IGNORECASE
)
_NO_SCRIPTS = re.compile(r"(?i)(?<![a-z])no[-_]?(?=js\b|script\b|javascript\b)")
_LOADING_CLASSES = ("async-hide", "is-preload", "preload", "is-loading", "loading", "wf-loading", "js-loading")
_ROOT_HIDDEN = re.compile(
    r"(?i)(^|\}|\*/)\s*+(?:html|body)(?:\s*+,\s*+(?:html|body))?\s*+\{\s*+display\s*+:\s*+none[^{};]*+;?\s*+\}"
)
_COVER = re.compile(r"(?i)(?:page|site)?[-_]?pre-?loader|(?:page|site)[-_]?loader|loading[-_](?:screen|overlay)")
_MAY_WAIT = re.compile(r"(?i)loader|loading[-_]|data-aos|opacity|elementor-invisible|\bwow\b")
_REVEALED = re.compile(r"(?i)opacity:1|visibility:visible|(?:-\w+-)?(?:animation|transform|filter):none")
_NOTICE = re.compile(r"(?i)no[-_]?(?:js|script)|javascript|warning|notice")


def apply_sheet(link: PageTag) -> None:
    attributes = link.attributes
    for name, value, removed in _ASSIGNED.findall(link.get("onload")):
        attributes[(name or removed).lower()] = value
    if "stylesheet" not in link.get("rel").lower():
        return
    if media := link.get("data-media") or link.get("ngcspmedia"):
        attributes["media"] = media
    if not link.get("href") and (address := link.get("data-href") or link.get("data-src")):
        attributes["href"] = address


def is_for_no_scripts(link: PageTag) -> bool:
    return bool(_NO_SCRIPTS.search(link.get("href")))


def show_root(tag: PageTag) -> None:
    """For `<html>` and `<body>`. page.css does the rest, since a sheet of any file may hide them."""
    switched = {name: _NO_SCRIPTS.sub("", name) for name in tag.get("class").split() if _NO_SCRIPTS.search(name)}
    tag.change_classes((*switched, *_LOADING_CLASSES), switched.values())
    tag.display()
    tag.make_opaque()
    tag.attributes["data-revoir-started"] = ""


def stop_hiding_root(style: PageTag) -> None:
    css, found = _ROOT_HIDDEN.subn(r"\1", style.text)
    if found and style.get("media").lower() != "print":
        style.set_text(css)


def stop_waiting(tag: PageTag) -> None:
    """Takes away a cover with a spinner, and ends the animations by which content comes in."""
    if not _MAY_WAIT.search(tag.markup):
        return
    attributes = tag.attributes
    if tag.name == "div" and any(map(_COVER.fullmatch, (tag.get("id"), *tag.get("class").split()))):
        attributes["data-revoir-cover"] = ""
    tag.change_classes(("elementor-invisible", "wow"), ("aos-init", "aos-animate") if "data-aos" in attributes else ())
    is_entering = "data-w-id" in attributes or "data-framer-appear-id" in attributes or "translate" in tag.get("style")
    if is_entering and (style := tag.get("style")):
        tag.make_opaque()
        if tag.get("style") != style:
            attributes["style"] += ";transform:none"


def revealing_rules(css: str) -> str:
    """Of a `<noscript>`'s rules, those that show what scripts would have. Others hide the page, or show a notice."""
    with suppress(RecursionError):  # Brackets nested deeper than any real rule's.
        return "".join(_revealing(css))
    return ""


def _revealing(css: str) -> Iterator[str]:
    for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
        if rule.type != "qualified-rule" or _NOTICE.search(selector := tinycss2.serialize(rule.prelude)):
            continue
        declarations = re.sub(r"\s", "", tinycss2.serialize(rule.content)).split(";")
        is_spinner = re.search(r"(?i)loader|spinner|splash", selector)
        revealing = [one for one in declarations if _REVEALED.match(one) or (is_spinner and "display:none" in one)]
        if revealing:
            yield f"{selector}{{{';'.join(revealing)}}}"
