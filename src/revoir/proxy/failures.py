"""Why a request was not relayed, in words for the user, and how long the proxy waits before it gives up."""

import os
import socket
import ssl
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.gaps import Cause, Gap


@dataclass(frozen=True, slots=True)
class Timeouts:
    connect: float = limits.PROXY_CONNECT_SECONDS
    silence: float = limits.PROXY_SILENCE_SECONDS
    idle: float = limits.PROXY_IDLE_SECONDS


class RelayError(Exception):
    """The message is shown to the client and recorded, so it never quotes a path, a header or a body."""

    def __init__(self, status: int, message: str | Gap) -> None:
        super().__init__(str(message))
        self.status = status
        self.gap = message if isinstance(message, Gap) else Gap(Cause.OTHER, message)


class BrokenBodyError(OSError):
    """It is malformed, or its connection ended before it did."""


class ForbiddenError(RelayError):
    """The proxy may not go there. This says nothing about the origin, so it is not recorded."""

    def __init__(self, message: str) -> None:
        super().__init__(403, message)


def explained(error: Exception, *, at_upstream_proxy: bool = False) -> RelayError:
    """A failure on the way to an origin, as the client is to hear of it."""
    detail = ""
    match error:
        case RelayError():
            return error
        case TimeoutError():
            cause = Cause.TIMED_OUT
        case ssl.SSLCertVerificationError():
            cause, detail = Cause.BAD_CERTIFICATE, error.verify_message.rstrip(".")
        case ssl.SSLError():
            cause, detail = Cause.TLS_FAILED, str(error.reason)
        case socket.gaierror():
            cause = Cause.NAME_NOT_FOUND
        case ConnectionRefusedError():
            cause = Cause.REFUSED
        case BrokenBodyError():
            cause = Cause.BROKE_OFF
        case OSError(errno=int(number)):
            cause, detail = Cause.CONNECTION_FAILED, os.strerror(number).lower()
        case _:
            cause = Cause.CLOSED
    return RelayError(504 if cause is Cause.TIMED_OUT else 502, Gap(cause, detail, at_upstream_proxy))
