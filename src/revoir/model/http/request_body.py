"""A request's body on its way to becoming a digest."""

from revoir.model import limits
from revoir.model.redaction.secrets import LargeBodyDigest, Secrets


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
