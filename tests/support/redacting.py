"""Redacting a body by itself."""

from revoir.model.http.body import Body
from revoir.model.redaction.redactor import Redacted
from revoir.model.values import Exchange, Request


def redacted_body(redactor, data, content_type, kind, url, known=None):
    headers = (("Content-Type", content_type),) if content_type else ()
    redacted = redactor.exchange(Exchange(Request(url), 0, kind, 200, headers, Body(data)), known)
    return Redacted(redacted.value.body.read(), redacted.findings)
