"""Whether one of this account's processes made a connection. Every system shows an account its own processes."""

from contextlib import suppress

import psutil

Address = tuple[str, int]


class OwnProcesses:
    def __init__(self) -> None:
        self._account = psutil.Process().username()
        self._last_match: int | None = None  # A browser makes all its connections in one process.

    def have_connection(self, source: Address, destination: Address) -> bool:
        if self._last_match is not None and self._has(self._last_match, source, destination):
            return True
        for pid in reversed(psutil.pids()):
            if self._has(pid, source, destination):
                self._last_match = pid
                return True
        return False

    def _has(self, pid: int, source: Address, destination: Address) -> bool:
        with suppress(psutil.Error, OSError):  # It has ended, or may not be read.
            process = psutil.Process(pid)
            return process.username() == self._account and any(
                each.raddr and (_unmapped(each.laddr), _unmapped(each.raddr)) == (source, destination)
                for each in process.net_connections("tcp")
            )
        return False


def _unmapped(address: Address) -> Address:
    return address[0].removeprefix("::ffff:"), address[1]
