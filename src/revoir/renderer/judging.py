"""Whether what a page's scripts drew offline is a better copy than its source."""

from revoir.model.errors import LimitError
from revoir.model.markup.walls import look_of
from revoir.model.markup.words import shown_words, source_words
from revoir.model.outcomes import Outcome

ASKS_TO_SIGN_IN = "it asked to sign in"
_LOST_SHARE = 0.25  # Scripts also fold menus away, and take down notices.
_LOST_WORDS = 8  # As many as a notice that the page is loading.


def shortfall_of(url: str, source: bytes, rendering: bytes) -> str | None:
    """Both are UTF-8."""
    try:
        look, before, after = (look_of(url, rendering), source_words(source), shown_words(rendering))
        if look is not Outcome.GOOD and look is not look_of(url, source, scripts_may_draw=True):
            return ASKS_TO_SIGN_IN if look is Outcome.SIGN_IN else f"it gave {look.sentence}"
    except LimitError:
        return "it was too large to check"
    lost = len(before - after)
    is_replaced = lost > max(_LOST_WORDS, _LOST_SHARE * len(before)) or lost > max(len(after), 2)
    return "it lost text that the source has" if is_replaced else None
