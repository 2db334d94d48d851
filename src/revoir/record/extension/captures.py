"""The parts of Chromium's own capture of a page."""

import email
import re
from dataclasses import replace

from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import without
from revoir.model.http.purposes import type_of
from revoir.model.values import Exchange, Kind
from revoir.record.extension.uses import Lacking

CAPTURED_KINDS = (Kind.IMAGE, Kind.STYLE)
_EMPTY_LONGHAND = re.compile(rb"[{;] [a-z][-a-z]*+: (?: ?!important)?;")
_RULE = re.compile(rb"{|@import|@layer")


def captured_part(one: Lacking, parts: dict[str, str]) -> Exchange | None:
    """A picture is in it as it came. A style sheet is written from the rules that the browser understood."""
    if one.exchange.kind not in CAPTURED_KINDS or not (name := next(filter(parts.__contains__, one.names), None)):
        return None
    part, wanted = email.message_from_string(parts[name]), one.exchange
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    if part.get_content_type() != "text/css":
        headers = wanted.headers if type_of(wanted.headers) else (("Content-Type", part.get_content_type()),)
        return replace(wanted, headers=headers, body=Body(data))
    if not (one.is_reported or _RULE.search(data)):  # One that never loaded is in it too, with no rules.
        return None
    kept = without(wanted.headers, ("content-type", "content-length", "content-encoding"))
    headers = (*kept, ("Content-Type", "text/css; charset=utf-8"))
    return replace(wanted, kind=Kind.STYLE, headers=headers, body=Body(data), error=Gap(Cause.REWRITTEN))


def lost_values(captured: Exchange) -> bool:
    """After `border: var(--a); border-top: 0` the browser writes the other borders with no value."""
    return bool(captured.kind is Kind.STYLE and captured.body and _EMPTY_LONGHAND.search(captured.body.read()))
