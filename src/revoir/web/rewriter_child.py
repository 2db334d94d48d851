"""The other end of `Rewriters`. It keeps no page from one request to the next."""

from revoir.home.child import confine, serve
from revoir.model.errors import RevoirError
from revoir.web.documents import Markup


def _served(markup: Markup) -> bytes | None:
    try:
        return markup.served(markup.rewrite())
    except RevoirError:
        return None


if __name__ == "__main__":
    confine()
    serve(_served)
