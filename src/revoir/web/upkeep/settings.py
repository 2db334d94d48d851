"""The settings as a form. A setting's type chooses its control, so a new one needs no code here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import Enum

from aiohttp import web

from revoir.api.upkeep.retention import DELETING_SETTINGS
from revoir.home.settings import Settings
from revoir.model.errors import BadInputError
from revoir.model.units import exact_size
from revoir.web.forms import Form, StaleFormError, form_view
from revoir.web.reader import READER, Reader
from revoir.web.responses import redirect, render, view

routes = web.RouteTableDef()


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    help: str
    value: object

    @property
    def control(self) -> str:
        match self.value:
            case bool():
                return "checkbox"
            case Enum():
                return "choice"
            case tuple() | Mapping():
                return "lines"
        return "text"

    @property
    def choices(self) -> list[str]:
        return [each.value for each in type(self.value)] if isinstance(self.value, Enum) else []

    @property
    def text(self) -> str:
        match self.value:
            case bool():
                return str(self.value).lower()
            case tuple():
                return "\n".join(self.value)
            case Mapping():
                return "\n".join(f"{site} {exact_size(size)}" for site, size in self.value.items())
        return "" if self.value is None else str(self.value)

    def typed(self, form: Mapping[str, str]) -> str:
        """Browsers send lines with CRLF, and nothing for a box that is not ticked."""
        return _tidy(form.get(self.name, "false" if self.control == "checkbox" else ""))

    def shown_again(self, form: Mapping[str, str]) -> str:
        """After a refusal: the user's edit, made to the value as it is now."""
        was, typed = _tidy(form.get(f"was.{self.name}", self.text)), self.typed(form)
        if typed == was or not (self.name in form or f"was.{self.name}" in form):
            return self.text
        if self.control != "lines":
            return typed
        before, present, wanted = was.splitlines(), self.text.splitlines(), typed.splitlines()
        kept = [line for line in wanted if line in present or line not in before]
        return "\n".join(dict.fromkeys(kept + [line for line in present if line not in before]))

    def read(self, text: str) -> object:
        """A value for `User.change_settings`, which checks it."""
        if not isinstance(self.value, Mapping):
            return text
        pairs = (line.replace("=", " ").partition(" ") for line in text.replace("\t", " ").splitlines())
        return {site: size.strip() for site, _, size in pairs}


@routes.get("/settings")
@view
def show(request: web.Request, reader: Reader) -> web.Response:
    return _page(request, {})


@routes.post("/settings")
@form_view
def save(posted: Form, reader: Reader) -> web.Response:
    request, form, library = posted.request, dict(posted.pairs), reader.library
    try:
        settings = library.user.settings()
        changes = _changes_in(form, settings)
        # The agreement names what it is to, so that a form that was edited after its preview gets another.
        asked = json.dumps({name: changes.get(name, getattr(settings, name)) for name in DELETING_SETTINGS})
        if form.get("agreed") != asked and (preview := library.plan_settings(changes)):
            return _page(request, form, preview=preview, asked=asked)
        library.change_settings(lambda settings: _changes_in(form, settings))
    except BadInputError as error:
        return _page(request, form, str(error))
    return redirect("/settings?saved")


def fields_of(settings: Settings) -> list[Field]:
    return [
        Field(each.name, each.metadata["label"], each.metadata["help"], getattr(settings, each.name))
        for each in fields(settings)
        if each.metadata
    ]


def _page(request: web.Request, form: Mapping[str, str], problem: str | None = None, **preview: object) -> web.Response:
    fields, is_saved = fields_of(request[READER].user.settings()), "saved" in request.query
    shown = {"fields": fields, "form": form, "problem": problem, "is_saved": is_saved, "preview": None} | preview
    return render(request, "settings.html", 400 if problem else 200, **shown)


def _changes_in(form: Mapping[str, str], settings: Settings) -> dict[str, object]:
    """Only what the user edited, so that a form left open cannot undo a later pause or exclusion.

    `was.NAME` is the text that the form first showed.
    """
    changes, conflicts = {}, []
    for field in fields_of(settings):
        was, typed = form.get(f"was.{field.name}"), field.typed(form)
        if (was is None and field.name not in form) or typed == field.text:
            continue
        if was is None or _tidy(was) == field.text:
            changes[field.name] = field.read(typed)
        elif _tidy(was) != typed:
            present = "both changes are shown" if field.control == "lines" else f"it is now “{field.text}”"
            conflicts.append(f"“{field.label}” ({present})")
    if conflicts:
        raise StaleFormError(conflicts)
    return changes


def _tidy(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.splitlines())))
