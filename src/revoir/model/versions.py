"""What makes two visits the same version."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from revoir.model.addresses.volatile import stable_key
from revoir.model.gaps import is_abort, lacks_content
from revoir.model.http.headers import content_range
from revoir.model.stored import StoredExchange
from revoir.model.values import Exchange, Kind, Role


class VersionPart(NamedTuple):
    """The source, or a component."""

    is_source: bool
    url: str
    kind: Kind
    status: int | None
    sha256: bytes | None


def role_in_version(exchange: Exchange | StoredExchange, proposed: Role) -> Role:
    """Demotes what depends on timing or on the browser, not on the page, so that it cannot make a new version."""
    if proposed is not Role.COMPONENT:
        return proposed
    method = exchange.request.method if isinstance(exchange, Exchange) else exchange.method
    is_incidental = exchange.kind in (Kind.BEACON, Kind.ICON) or method in ("OPTIONS", "HEAD")
    is_bodiless = exchange.status is not None and (exchange.status == 204 or 300 < exchange.status < 400)
    was_cut_short = lacks_content(exchange.error) and (exchange.status is not None or is_abort(exchange.error))
    if is_incidental or (is_bodiless and exchange.status != 304) or was_cut_short or _is_piece(exchange):
        return Role.EXTRA
    return proposed


def _is_piece(exchange: Exchange | StoredExchange) -> bool:
    if exchange.status != 206:
        return False
    piece = content_range(exchange.headers)
    return not (piece and exchange.body and piece.start == 0 and piece.total == exchange.body.size)


def version_digest(parts: Iterable[VersionPart]) -> bytes:
    """Ignores order, repeats and volatile query values. The source's URL is left out: a route has another's source."""
    lines = {
        f"{'' if part.is_source else stable_key(part.url, part.kind)} "
        f"{200 if part.status == 206 else part.status} {(part.sha256 or b'').hex()}"
        for part in parts
    }
    return hashlib.sha256("\n".join(sorted(lines)).encode()).digest()
