"""Bodies as they pass through the proxy. Each step is short and memory stays flat."""

from revoir.model import limits
from revoir.model.body import Body
from revoir.model.encodings import UndecodableError, decoded
from revoir.model.errors import LimitError
from revoir.model.secrets import LargeBodyDigest, Secrets


class RequestBody:
    """A small one is kept for the privacy filter, which leaves passwords out of its digest. A large one is not kept."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._start = bytearray()
        self._large: LargeBodyDigest | None = None

    def write(self, data: bytes) -> None:
        if self._large:
            self._large.update(data)
            return
        self._start += data
        if len(self._start) > limits.PARSED_REQUEST_BYTES:
            self._large = self._secrets.large_body_digest()
            self._large.update(bytes(self._start))
            self._start = bytearray()

    def take(self) -> tuple[bytes | None, bytes | None]:
        """The bytes of a small body, or else the digest of a large one."""
        start, self._start = self._start, bytearray()
        return bytes(start) or None, self._large.digest() if self._large else None


def unkept(error: LimitError | OSError) -> str:
    return f"not kept: {error if isinstance(error, LimitError) else error.strerror}"


def decode(wire: Body, content_encoding: str | None, most: int | None = None) -> tuple[Body | None, str | None] | None:
    """The body, or as much of it as is sound, and the cause of any gap. None if it is larger than `most`."""
    body = Body()
    try:
        for piece in decoded(wire.chunks(), content_encoding):
            if most is not None and body.size + len(piece) > most:
                return None
            body.write(piece)
    except UndecodableError as error:
        return body if body.size else None, str(error)
    except (LimitError, OSError) as error:
        return None, unkept(error)
    return body, None
