"""Hears from attention.js in a tab."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from revoir.browser.cdp import Json, Session

_WORLD = "revoir-attention"
_BINDING = "revoirAttention"
ATTENTION_SCRIPT = files("revoir.record.tap").joinpath("attention.js").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Report:
    cause: str
    url: str
    title: str
    visible: bool
    touched: bool
    """The user has clicked or typed in this document."""
    link: str = ""
    """The link whose menu was opened."""


class Attention:
    """Of the tabs that are `visible`, the one `raised` last is in front."""

    def __init__(self) -> None:
        self.visible = False
        self.raised = time.monotonic()

    def note(self, report: Report) -> None:
        self.visible = report.visible
        if report.cause in ("focus", "visibilitychange"):
            self.raised = time.monotonic()


class AttentionScript:
    """Runs it through the DevTools protocol."""

    def __init__(self, session: Session, listener: Callable[[Report], None]) -> None:
        self._session = session
        self._listener = listener
        session.on("Runtime.bindingCalled", self._called)
        session.on("Page.domContentEventFired", lambda _: self.bind())
        self.install()

    def install(self) -> None:
        """In this document and all later ones. Doing so twice does no harm."""
        self._session.send(
            "Page.addScriptToEvaluateOnNewDocument", source=ATTENTION_SCRIPT, worldName=_WORLD, runImmediately=True
        )
        self.bind()

    def bind(self) -> None:
        """Each new document needs this, because Runtime.enable, which pages can detect, stays off."""
        self._session.send("Runtime.addBinding", name=_BINDING, executionContextName=_WORLD)

    def _called(self, event: Json) -> None:
        if event["name"] == _BINDING:
            self._listener(Report(**json.loads(event["payload"])))
