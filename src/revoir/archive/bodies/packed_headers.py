"""An exchange's headers as one small blob: JSON, compressed against a fixed sample of common headers.

The sample is part of the format. Changing one byte of it needs a new format version.
"""

import json
import threading
from importlib.resources import files

import zstandard

from revoir.model.http.headers import Headers

_SAMPLE = b"".join(files(__package__).joinpath("header_sample.txt").read_bytes().splitlines())


class _Codec(threading.local):
    def __init__(self) -> None:
        sample = zstandard.ZstdCompressionDict(_SAMPLE, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self.compressor = zstandard.ZstdCompressor(3, dict_data=sample, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=sample)


_codec = _Codec()
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def pack(request: Headers, response: Headers) -> bytes:
    return _codec.compressor.compress(_encode((request, response)).encode())


def unpack(packed: bytes) -> tuple[Headers, Headers]:
    """Damaged headers are none."""
    return unpack_if_intact(packed) or ((), ())


def unpack_if_intact(packed: bytes) -> tuple[Headers, Headers] | None:
    try:
        request, response = json.loads(_codec.decompressor.decompress(packed).decode())
    except (zstandard.ZstdError, ValueError, TypeError, MemoryError):  # The last if the frame's length is damaged.
        return None
    return tuple(map(tuple, request)), tuple(map(tuple, response))
