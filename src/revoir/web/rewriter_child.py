"""The other end of `Rewriters`. From one request to the next it keeps only bases, until something is forgotten."""

from revoir.archive.archive import Archive
from revoir.archive.removal.forget import forgetting_state
from revoir.model.errors import RevoirError
from revoir.system.child import confine, lower_priority, serve
from revoir.web.viewer.documents import Markup

_states: dict[Archive, object] = {}


def _served(markup: Markup) -> bytes | None:
    archive = markup.scope.archive
    try:
        if (state := forgetting_state(archive)) != _states.get(archive):
            _states[archive] = state
            archive.bases.clear()
        return markup.served(markup.rewrite())
    except RevoirError:
        return None


if __name__ == "__main__":
    confine()
    lower_priority()  # Or the manager, which has the next request for it, waits its turn for a core.
    serve(_served)
