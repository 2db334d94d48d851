"""A keyring in a file, chosen with PYTHON_KEYRING_BACKEND, so that tests never touch the system's."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 0

    @property
    def _path(self):
        return Path(os.environ["KEYRING_FILE"])

    def _entries(self):
        return json.loads(self._path.read_text()) if self._path.exists() else {}

    def get_password(self, service, username):
        with self._path.with_suffix(".asked").open("a") as log:
            print(os.getpid(), file=log)
        return self._entries().get(username)

    def set_password(self, service, username, password):
        self._path.write_text(json.dumps(self._entries() | {username: password}))

    def delete_password(self, service, username):
        self._path.write_text(json.dumps({name: value for name, value in self._entries().items() if name != username}))
