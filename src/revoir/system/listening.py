"""Listening on a TCP port, for the proxy and the manager."""

import asyncio
import errno
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from revoir.model.errors import RevoirError

_BACKLOG = 1024
_AFTER_ERROR_SECONDS = 0.05


class PortTakenError(RevoirError):
    """Another program is listening there."""


def listen(address: str, port: int, option: str) -> socket.socket:
    """`option` is the one that chooses the port."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        with socket.create_server((address, port), family=family, backlog=_BACKLOG) as listener:
            # asyncio turns Nagle's algorithm off only on sockets that state their protocol.
            return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, listener.detach())
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortTakenError(f"port {port} is in use. Choose another with {option}; 0 picks a free one") from error
        raise RevoirError(f"cannot listen on {address}, port {port}: {error.strerror}") from error


async def accept_all(
    listeners: list[socket.socket], receive: Callable[[socket.socket], Awaitable[object]], until: Awaitable[object]
) -> None:
    """Gives each connection to `receive`, in a task that is cancelled at the end. Then it closes the listeners.

    On Windows, asyncio's own server stops listening for good if a client leaves just as it is accepted.
    """
    tasks: set[asyncio.Task[None]] = set()

    async def accept(listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            try:
                connected, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(_AFTER_ERROR_SECONDS)  # It may be out of files.
            else:
                tasks.add(task := asyncio.create_task(receive_one(connected)))
                task.add_done_callback(tasks.discard)

    async def receive_one(connected: socket.socket) -> None:
        with suppress(OSError):  # The client has left, or its TLS failed.
            await receive(connected)

    tasks.update(asyncio.create_task(accept(listener)) for listener in listeners)
    await until
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    for listener in listeners:
        listener.close()
