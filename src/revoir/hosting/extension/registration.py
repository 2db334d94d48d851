"""Telling browsers where the host is, and that only Revoir's extension may start it."""

import json
import shlex
from pathlib import Path

from revoir.home.user import User
from revoir.hosting.extension.folder import BrowserFamily, extension_id
from revoir.system.child import python_command
from revoir.system.files import write_private

HOST_NAME = "org.revoir.host"  # As in background/link.js.


def register(user: User, family: BrowserFamily, folder: Path) -> None:
    """`folder` is where that browser looks for hosts."""
    launcher = user.home / "extension" / "host"
    command = python_command("revoir.hosting.extension.host", str(user.home), user.name)
    write_private(launcher, f"#!/bin/sh\nexec {shlex.join(command)}\n".encode())
    launcher.chmod(0o700)
    manifest = {"name": HOST_NAME, "description": "Revoir", "path": str(launcher), "type": "stdio"}
    ours = extension_id(family)
    allowed = (
        {"allowed_extensions": [ours]}
        if family is BrowserFamily.FIREFOX
        else {"allowed_origins": [f"chrome-extension://{ours}/"]}
    )
    write_private(folder / f"{HOST_NAME}.json", json.dumps(manifest | allowed, indent=2).encode())
