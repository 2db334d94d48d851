"""Firefox's remote protocol. Mozilla's own client pins a psutil on macOS that Revoir cannot run with."""

import contextlib
import json
import socket

from tests.support.command import wait_for


class MarionetteError(Exception):
    pass


class Marionette:
    def __init__(self, port):
        def connected():
            with contextlib.suppress(ConnectionError):
                return socket.create_connection(("127.0.0.1", port), timeout=90)

        with wait_for(connected, 90) as connection:
            self._stream = connection.makefile("rwb")
        self._receive()

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise MarionetteError(error["message"])
        return result["value"] if isinstance(result, dict) and [*result] == ["value"] else result

    def in_chrome(self, script, *arguments):
        """Runs a function's body with the browser's own rights."""
        self.call("Marionette:SetContext", value="chrome")
        try:
            return self.call("WebDriver:ExecuteScript", script=script, args=arguments)
        finally:
            self.call("Marionette:SetContext", value="content")

    def close(self):
        self._stream.close()

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))
