"""What was typed into a page and is not saved yet.

A posted form brings along every field that the user has changed on its page (static/forms.js). Those of other forms,
and its own if it fails, wait here in memory until the page is next shown. The browser's own storage would put them on
the disk, outside the archive's encryption.
"""

from typing import Self

import msgspec

FIELD = "typed"
_PAGES = 20


class TypedField(msgspec.Struct, frozen=True):
    """`form` is its form's action. `checked` is set for a box or a radio button. `was` is as in `Form.edits`."""

    form: str
    name: str
    value: str
    checked: bool | None = None
    was: str | None = None
    is_sent: bool = False


class Draft(msgspec.Struct, frozen=True):
    """`address` is empty for a page that only a POST shows."""

    address: str = ""
    fields: list[TypedField] = []
    message: str = ""
    has_failed: bool = False

    @classmethod
    def read(cls, text: str) -> Self | None:
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError:
            return None

    @property
    def texts(self) -> list[str]:
        return [field.value for field in self.fields if field.checked is None and field.value.strip()]


class Drafts:
    """One user's, by the path of their page."""

    def __init__(self) -> None:
        self._held: dict[str, Draft] = {}

    def hold(self, draft: Draft) -> None:
        """Adds to what is held for that page."""
        path = draft.address.partition("?")[0]
        held = self.take(path) or Draft()
        self._held[path] = Draft(path, held.fields + draft.fields, draft.message or held.message, draft.has_failed)
        for oldest in list(self._held)[:-_PAGES]:
            self._held.pop(oldest, None)

    def take(self, path: str) -> Draft | None:
        return self._held.pop(path, None)
