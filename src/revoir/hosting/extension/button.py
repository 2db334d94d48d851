"""Answers the extension's toolbar button, its panel and its address-bar keyword. See background/ask.js.

The archive is read on other threads, since the event loop is recording.
"""

import asyncio
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from revoir.browser.cdp import Json, Session
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.record.extension.source import ExtensionSource
from revoir.record.recorder import Recorder

if TYPE_CHECKING:
    from revoir.hosting.extension.panel import PanelActions


class Button:
    """`source` and `recorder` give None until the archive can be written."""

    def __init__(
        self,
        user: User,
        root: Session,
        source: Callable[[], ExtensionSource | None],
        recorder: Callable[[], Recorder | None],
        tell_policy: Callable[[], None],
    ) -> None:
        self._user, self._root = user, root
        self._source, self._recorder, self._tell_policy = source, recorder, tell_policy
        self._panel: PanelActions | None = None
        self._opening = threading.Lock()
        root.on("Button.asked", self._answer)

    def close(self) -> None:
        if self._panel:
            self._panel.close()

    async def _answer(self, question: Json) -> None:
        values = question["values"]
        answer: Json = {"error": "A fault in Revoir kept that from being done."}
        try:
            if "tab" in values:
                tab = source.tabs.get(values["tab"]) if (source := self._source()) else None
                values["visit"] = tab.document.visit.visit if tab else None
                del values["tab"]
            answer = {"result": await asyncio.to_thread(lambda: self._opened().do(question["action"], values))}
        except (RevoirError, OSError) as error:
            answer = {"error": str(error)}
        finally:
            self._tell_policy()  # So a pause is in force before the panel says that it is.
            self._root.send("Button.answered", ticket=question["ticket"], **answer)

    def _opened(self) -> "PanelActions":
        from revoir.hosting.extension.panel import PanelActions  # Slow to import, and recording must start at once.

        with self._opening:
            self._panel = self._panel or PanelActions(self._user, self._recorder)
            return self._panel
