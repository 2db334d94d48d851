"""Why a request was not relayed, in words for the user, and how long the proxy waits before it gives up."""

import os
import socket
import ssl
from dataclasses import dataclass

from aiohttp import ClientError, ClientPayloadError
from aiohttp.http import HttpProcessingError
from aiohttp.http_exceptions import LineTooLong

from revoir.model import limits

ORIGIN_ERRORS = (OSError, ClientError, HttpProcessingError)


@dataclass(frozen=True, slots=True)
class Timeouts:
    connect: float = limits.PROXY_CONNECT_SECONDS
    silence: float = limits.PROXY_SILENCE_SECONDS
    idle: float = limits.PROXY_IDLE_SECONDS


class RelayError(Exception):
    """The message is shown to the client and recorded, so it never quotes a path, a header or a body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ForbiddenError(RelayError):
    """The proxy may not go there. This says nothing about the origin, so it is not recorded."""

    def __init__(self, message: str) -> None:
        super().__init__(403, message)


def explained(error: Exception, peer: str = "the origin") -> RelayError:
    """One of ORIGIN_ERRORS, as the client is to hear of it."""
    match error:
        case RelayError():
            return error
        case TimeoutError():
            return RelayError(504, f"{peer} did not answer in time")
        case ssl.SSLCertVerificationError():
            cause = f"{peer} has a certificate that cannot be trusted: {error.verify_message.rstrip('.')}"
        case ssl.SSLError():
            cause = f"TLS with {peer} failed: {error.reason}"
        case socket.gaierror():
            cause = f"the name of {peer} was not found"
        case ConnectionRefusedError():
            cause = f"{peer} refused the connection"
        case ClientPayloadError():
            cause = f"{peer} broke off its answer"
        case HttpProcessingError() if isinstance(error.__cause__, LineTooLong):
            cause = f"{peer} sent headers that are too large"
        case HttpProcessingError():
            cause = f"{peer} sent an answer that is not valid HTTP"
        case OSError(errno=int(number)):
            cause = f"the connection to {peer} failed: {os.strerror(number).lower()}"
        case _:
            cause = f"{peer} closed the connection without an answer"
    return RelayError(502, cause)
