"""Running the real `revoir` command, and waiting for what it does."""

import json
import os
import subprocess
import sys
import time


class Revoir:
    def __init__(self, home, **environment):
        self.environment = os.environ | {"REVOIR_HOME": str(home), "TZ": "UTC"} | environment

    def __call__(self, *arguments, expect=0, **options):
        """Runs it to the end and checks its exit code. Output is bytes."""
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        done = subprocess.run(self.line(*arguments), env=self.environment, capture_output=True, timeout=150, **options)
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert done.returncode == expect, done.stderr.decode()
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def start(self, *arguments, **options):
        return subprocess.Popen(self.line(*arguments), env=self.environment, **options)

    @staticmethod
    def line(*arguments):
        return [sys.executable, "-m", "revoir", *map(str, arguments)]


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value
