"""Bodies as they pass through the proxy. Each step is short and memory stays flat."""

from revoir.model.errors import LimitError
from revoir.model.gaps import Gap, gap_from
from revoir.model.http.body import Body
from revoir.model.http.encodings import UndecodableError, decoded


def decode(wire: Body, content_encoding: str | None, most: int | None = None) -> tuple[Body | None, Gap | None] | None:
    """The body, or as much of it as is sound, and the cause of any gap. None if it is larger than `most`."""
    body = Body()
    try:
        for piece in decoded(wire.chunks(), content_encoding):
            if most is not None and body.size + len(piece) > most:
                return None
            body.write(piece)
    except UndecodableError as error:
        return body if body.size else None, error.gap
    except (LimitError, OSError) as error:
        return None, gap_from(error)
    return body, None
