"""Recording into an encrypted archive with no terminal to ask on.

The service takes values from a source that lacks the passphrase, but never gives the passphrase out. So a host without
it records and cannot read, and `revoir service stop` still locks the archive.
"""

from itertools import chain

from revoir.archive.crypto.encryption import unlock
from revoir.model.errors import PassphraseError
from revoir.protocol.channel import Channel
from revoir.protocol.client import connect_if_running
from revoir.protocol.control import user_status
from revoir.record.recorder import Recorder

LOCKED = (
    "The archive is locked. Run `revoir service unlock`, or `revoir encrypt --keyring` to have it unlocked whenever "
    "you are logged in."
)


class UnattendedRecorder(Recorder):
    is_locked_out = False

    def _connected(self) -> Channel:
        if not self._channel:
            try:
                unlock(self._user.archive_path)
            except PassphraseError:
                self._channel = self._join()
            self.is_locked_out = False
        return super()._connected()

    def _join(self) -> Channel:
        """Not while a passing command has the archive open, which would then stay unlocked for as long as this runs."""
        purpose = self._purpose(list(chain(*self._learnt.values())))
        if user_status(self._user).kept_open_for and (channel := connect_if_running(self._user, purpose)):
            return channel
        self.is_locked_out = True
        raise PassphraseError(LOCKED)
