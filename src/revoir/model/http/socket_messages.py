"""What playback needs to know of a WebSocket message, whatever its protocol. Neither tells what a person typed.

Its *topic* tells a heartbeat from a query. Its *ids* are those by which a reply names its request.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from revoir.model.http.socket_log import SocketSent
from revoir.model.values import name_of

_TOPIC_BYTES = 4096
_SHORT_BYTES = 4  # `ping`, and the heartbeats of Engine.IO and MQTT.
_MOST_IDS = 8
_UNIQUE_CHARACTERS = 8
_TOPICS = (
    re.compile(rb'\d{0,9}\[(?:null,|"?\d{1,9}"?,){0,3}"([A-Za-z][\w:.-]{0,60})",'),  # Socket.IO, Phoenix.
    re.compile(rb'(?s).*?"(?:type|msg_type|msg|method|event|op|action)\\?"\s?:\s?(?:\\?")?([\w$:./-]{1,60})'),
    re.compile(rb'\s?\{\s*"(\w{1,60})"'),
)
_ID = re.compile(
    rb'(?i)"((?:(?:msg|message|req|request|call|correlation|invocation|comm)[_-]?)?id|ref|nonce|session)\\?"'
    rb'\s?:\s?(?:\\?")?([\w.:-]{1,64}+)(?=\\?"|\s*[,}])'
)


class MessageId(NamedTuple):
    digest: int
    value: bytes
    start: int


def topic_of(message: bytes) -> int:
    for pattern in _TOPICS:
        if found := pattern.match(message, 0, _TOPIC_BYTES):
            return name_of(found[1].decode())
    return name_of(len(message) <= _SHORT_BYTES)


def ids_in(message: bytes) -> Iterator[MessageId]:
    """A short one, such as a counter, counts only in the outermost object and under its own key: data has ids too."""
    depth = position = 0
    for found in _ID.finditer(message):
        depth += message.count(b"{", position, found.start()) - message.count(b"}", position, found.start())
        position, key, value = found.start(), found[1].decode(), found[2]
        if len(value) >= _UNIQUE_CHARACTERS:
            yield MessageId(name_of(value.decode()), value, found.start(2))
        elif depth == 1 and value != b"null":
            yield MessageId(name_of(key, value.decode()), value, found.start(2))


def digested(sent: SocketSent) -> SocketSent:
    ids = tuple(one.digest for one in islice(ids_in(sent.data), _MOST_IDS))
    return sent if sent.topic and not sent.data else SocketSent(sent.at, b"", topic_of(sent.data), ids)
