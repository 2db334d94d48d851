"""Hears from attention.js and start.js in a tab."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from revoir.browser.cdp import Json, Session
from revoir.model import limits
from revoir.model.storage import Area, StorageItem

_WORLD = "revoir-attention"
_BINDING = "revoirAttention"
_ATTENTION, _START = (files(__package__).joinpath(name).read_text("utf-8") for name in ("attention.js", "start.js"))
ATTENTION_SCRIPT = f"{_ATTENTION}(() => {{\n{_START}watchStart({{ keys: {limits.STORAGE_KEYS} }});\n}})();\n"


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
    environment: Sequence[str] = ()
    storage: Sequence[Sequence[str]] | None = None
    """With `environment`, what the document found. With `born`, what it has written."""
    born: float = 0

    @property
    def items(self) -> tuple[StorageItem, ...]:
        return tuple(StorageItem(Area(area), *texts) for area, *texts in self.storage or ())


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
