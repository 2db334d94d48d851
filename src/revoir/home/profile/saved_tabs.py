"""The browser's session files. Each is a list of commands, and each step of a tab's history is one of them."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from revoir.home.profile.stores import Covers, overwrite, remove_matching, urls_in
from revoir.model.addresses.urls import host_of, is_web

_FILE_HEADER_BYTES = 8
_COMMAND_SIZE = struct.Struct("<H")
_STEP_HEADER = struct.Struct("<HBI4s4s")  # The command's size and kind, the size of its fields, a tab, a place in it.
_WORD_BYTES = 4


class _Step(NamedTuple):
    tab: bytes
    url: str
    bare: bytes  # The command without the page's title and state, which holds what its forms and scripts stored.


def remove_saved_tabs(profile: Path, covers: Covers, may_have_changed: Covers) -> None:
    """Other steps can still be restored. Those of pages that `may_have_changed` keep only their addresses.

    So do a removed step's neighbours on its host, since an app sets a route's title before or after its address.
    """
    for path in profile.glob("Sessions/*"):
        data = path.read_bytes()
        commands = [(command, _step(command), _names(command, covers)) for command in _commands(data)]
        apps = {(step.tab, host_of(step.url)) for _, step, goes in commands if step and goes}
        kept = [
            step.bare if step and ((step.tab, host_of(step.url)) in apps or may_have_changed(step.url)) else command
            for command, step, goes in commands
            if not goes
        ]
        if (cleaned := data[:_FILE_HEADER_BYTES] + b"".join(kept)) != data:
            overwrite(path, cleaned)
    remove_matching(profile, "Sessions_Encrypted")  # A second copy of the same.


def _names(command: bytes, covers: Covers) -> bool:
    """The byte after a URL may be the length of the next field, and look like a letter."""
    return any(covers(url) or covers(url[:-1]) for url in urls_in(command))


def _commands(session: bytes) -> Iterator[bytes]:
    start = _FILE_HEADER_BYTES
    while start + _COMMAND_SIZE.size <= len(session):
        end = start + _COMMAND_SIZE.size + _COMMAND_SIZE.unpack_from(session, start)[0]
        yield session[start:end]
        start = end


def _step(command: bytes) -> _Step | None:
    """None for any other command. A step's first fields are its URL, its title in UTF-16, and its state."""
    stream = BytesIO(command[_STEP_HEADER.size :])
    url, url_end = _field(stream).decode("latin-1"), stream.tell()
    _field(stream, character_bytes=2)
    _field(stream)
    if not is_web(url) or not (rest := stream.read()):
        return None
    size, kind, fields_size, tab, place = _STEP_HEADER.unpack_from(command)
    fields = stream.getvalue()[:url_end] + bytes(2 * _WORD_BYTES) + rest
    cut = len(stream.getvalue()) - len(fields)
    if fields_size != size - 1 - _WORD_BYTES:
        return None
    return _Step(tab, url, _STEP_HEADER.pack(size - cut, kind, fields_size - cut, tab, place) + fields)


def _field(stream: BytesIO, character_bytes: int = 1) -> bytes:
    size = int.from_bytes(stream.read(_WORD_BYTES), "little") * character_bytes
    return stream.read(size + -size % _WORD_BYTES)[:size]
