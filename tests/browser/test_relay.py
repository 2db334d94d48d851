"""The real relay, with the test in the places of both Revoir and the browser."""

import json
import os
from itertools import chain

from revoir.browser import relay
from revoir.browser.launch import _start_relay


def messages(reader):
    return map(relay.parsed, chain.from_iterable(relay.batches(reader)))


def test_while_revoir_reads_nothing_targets_are_resumed_and_the_backlog_is_bounded():
    (relay_reads, we_write), (we_read, relay_writes) = os.pipe(), os.pipe()
    with _start_relay(relay_reads, relay_writes) as process, open(we_read, "rb", 0) as from_relay:
        os.close(relay_reads)
        os.close(relay_writes)
        commands = messages(from_relay)
        process.stdin.write(relay.command(None, relay.CONFIGURE, {"backlog_bytes": 200_000}) + b"\0")
        process.stdin.write(relay.command(None, "Browser.getVersion", {}) + b"\0")
        assert next(commands)["method"] == "Browser.getVersion"
        with open(we_write, "wb") as browser:
            browser.write(b'{"method":"Network.dataReceived","params":{"data":"%b"}}\0' % (b"A" * 10_000) * 500)
            for kind in ("snapshot", "changed", "dropped") * 100 + ("password",):
                payload = json.dumps({"key": 1, "type": kind}, separators=(",", ":"))
                browser.write(
                    b'{"method":"Runtime.bindingCalled","params":{"payload":%b}}\0' % json.dumps(payload).encode()
                )
            attached = b'{"sessionId":"new","targetInfo":{"type":"worker"},"waitingForDebugger":true}'
            browser.write(b'{"method":"Target.attachedToTarget","params":%b}\0' % attached)
            browser.flush()
            assert next(commands)["method"] == "Runtime.runIfWaitingForDebugger"
        passed = [message["method"] for message in messages(process.stdout) if message["method"] != relay.HEARD]
    assert passed[-3:] == [relay.OVERFLOWED, "Runtime.bindingCalled", "Target.attachedToTarget"]
    assert 0 < passed.count("Network.dataReceived") < 50
