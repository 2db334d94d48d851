"""The patterns that could name a page together with others like it."""

import os
import re
from collections.abc import Iterator

_STEP = re.compile(r"[^/]+")
_STEM = re.compile(r"(?P<prefix>~|[^\W\d_]+[-_]|)(?P<stem>.+?)(?P<suffix>\.(?:[sx]?html?|php|aspx?|jsp|xml)|)")


def patterns_of(name: str) -> Iterator[str]:
    """Those that name it by leaving open its file's name, the end of that name, or one of its folders."""
    address = re.match(r"https?://[^/]*", name, re.IGNORECASE)
    if re.search(r"\*" if address else r"[*?[]", name):
        return
    path, _, query = name.partition("?")
    if query:
        yield re.sub(r"=[^=&]*$", "=*", name) if re.search(r"=[^=&]*$", query) else f"{path}?*"
        return
    steps = list(_STEP.finditer(name, address.end() if address else len(os.path.splitdrive(name)[0])))
    for step in steps[-3:]:
        if step[0].startswith(".") or not (parts := _STEM.fullmatch(step[0])):
            continue
        suffix = parts["suffix"] if step.end() == len(name) else ""
        for prefix in dict.fromkeys(("", parts["prefix"])):
            for ending in dict.fromkeys((suffix, re.sub(r"\.html?$", ".htm*", suffix))):
                yield f"{name[: step.start()]}{prefix}*{ending}{name[step.end() :]}"
