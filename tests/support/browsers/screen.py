"""A virtual X screen, and a keyboard and mouse for it. There is no window manager, so focus is given by hand.

The browser drops keys and clicks that reach a page before it is first painted, and its title shows earlier than that.
"""

import shutil
import subprocess

import pytest
from PIL import ImageGrab

from tests.support.command import wait_for

needs_screen = pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb, xdotool")


class Screen:
    def __enter__(self):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp", "-noreset"]
        self._server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.display = f":{int(self._server.stdout.readline())}"
        return self

    def __exit__(self, *exception):
        self._server.terminate()
        self._server.communicate()

    def xdotool(self, *arguments):
        command = [shutil.which("xdotool"), *map(str, arguments)]
        environment = {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=30).stdout

    def windows(self, title):
        """The visible windows whose title matches this regular expression."""
        return self.xdotool("search", "--onlyvisible", "--name", title).split()

    def window(self, title):
        return wait_for(lambda: self.windows(title))[0]

    def focus(self, window):
        self.xdotool("windowraise", window, "windowfocus", "--sync", window)

    def press(self, window, *keys):
        self.focus(window)
        self.xdotool("key", *keys)

    def click(self, window, x, y):
        self.focus(window)
        self.xdotool("mousemove", "--window", window, x, y, "click", 1)

    def shows_anything(self, box):
        """Whether this part of the screen holds more than one colour."""
        return ImageGrab.grab(box, xdisplay=self.display).getcolors(1) is None

    def type_address(self, window, url):
        self.click(window, 500, 62)  # Ctrl+L would pass through the page.
        self.xdotool("key", "ctrl+a")
        self.xdotool("type", url)
        self.xdotool("key", "Delete", "Return")  # Delete drops what the address bar completed.
