import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from tests.support.browsers.browser import browser_script
from tests.support.command import Revoir, wait_for

STUCK = """
import time
from revoir.system.stopping import until_stopped, wait_until_stopped
from revoir.model import limits
limits.STOPPING_SECONDS = 0
with until_stopped():
    try:
        wait_until_stopped()
    finally:
        time.sleep(600)
"""
TWICE = """
import gc, signal, sys
from revoir.cli import hosting as serve, main
from revoir.web import server

class Serving:
    def __init__(self, *arguments, serving=server._serving):
        self.serving = serving(*arguments)
    def __enter__(self):
        return self.serving.__enter__()
    def __exit__(self, *failure):
        gc.disable()
        cycle = [self]  # If this ending is cut short, the server is closed only when the interpreter ends.
        cycle.append(cycle)
        signal.raise_signal(signal.SIGTERM)
        return self.serving.__exit__(*failure)

server._serving = Serving
serve.wait_until_stopped = lambda: signal.raise_signal(signal.SIGTERM)
sys.argv[1:] = ["serve", "--port", "0"]
main.main()
"""


def test_a_second_signal_just_as_the_ending_begins(revoir):
    done = subprocess.run([sys.executable, "-c", TWICE], env=revoir.environment, capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)


def terminated_again_and_again(process):
    try:
        wait_for(lambda: process.terminate() or process.poll() is not None)
    finally:
        process.kill()
    return process.returncode, process.stderr.read()


@pytest.mark.parametrize("command", [("serve", "--port", 0), ("open",), ("browse",)], ids=lambda line: line[0])
def test_repeated_signals_and_a_deleted_home_still_end_it(user, tmp_path, command):
    user.change_settings(introduced=True)
    browser = str(browser_script(tmp_path, "--headless"))
    revoir = Revoir(user.home, DISPLAY="", WAYLAND_DISPLAY="", REVOIR_BROWSER=browser)
    with revoir.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        port = urlsplit(process.stdout.readline()).port
        with socket.create_connection(("127.0.0.1", port)) as upload:  # The ending has to wait for this request.
            head = f"POST /import HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {user.token()}\r\n"
            upload.sendall(f"{head}Content-Length: 9\r\nExpect: 100-continue\r\n\r\n".encode())
            upload.recv(100)
            process.terminate()
            with suppress(OSError):
                shutil.rmtree(user.home)
            code, errors = terminated_again_and_again(process)
    assert (code, "Traceback" in errors) == (0, False), errors


def test_a_second_signal_ends_an_ending_that_is_stuck():
    with subprocess.Popen([sys.executable, "-c", STUCK], stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        code, errors = terminated_again_and_again(process)
    assert (code, "without waiting" in errors) == (2, True)
