"""Editing a rule, and the folder that its site comes from."""

import os
from dataclasses import replace
from urllib.parse import urljoin

from aiohttp import web

from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import check_rule
from revoir.consistency.containment import parse_tolerance
from revoir.consistency.pages.site_folders import folder_of
from revoir.consistency.pages.sources import is_url
from revoir.consistency.rules import Rule, Side
from revoir.consistency.watching.watched import Watched, refuse_files
from revoir.consistency.wrappers import parse_wrapper
from revoir.model.errors import BadInputError
from revoir.model.units.durations import parse_milliseconds
from revoir.web.forms import Form, form_view
from revoir.web.reader import Reader
from revoir.web.rules.access import SIDES, changeable_rule, checked_now, pages_for
from revoir.web.rules.naming import rule_query, shared_folder

routes = web.RouteTableDef()


def editable_values(watched: Watched) -> dict[str, str]:
    """Each field as the form shows it. A confined rule touches no file, so it has neither a folder nor `fix`."""
    rule = watched.rule
    assert rule
    values = {"name": rule.name} | rule_query(rule.dependent, rule.referenced, is_stored=False)
    values |= {"every": rule.every or "", "tolerance": "" if rule.tolerance is None else str(float(rule.tolerance))}
    if not watched.is_confined:
        values["fix"] = "yes" if rule.fix else "no"
        if is_url(rule.referenced.page):
            values |= _site_and_folder(rule)
    return {name: " ".join(text.splitlines()).strip() for name, text in values.items()}


def _site_and_folder(rule: Rule) -> dict[str, str]:
    if folder := folder_of(rule.referenced.page, rule.folders):
        return {"site": folder.url, "folder": folder.path}
    return {"site": shared_folder(rule) or urljoin(rule.referenced.page, "/"), "folder": ""}


@routes.post("/rules/edit")
@form_view
def edit(form: Form, reader: Reader) -> web.Response:
    watched = changeable_rule(form.request, form.text("rule"))
    assert watched.rule
    saved = editable_values(watched)
    edits = form.edits({name: text for name, text in saved.items() if form.all(name)})
    old, new = watched.rule, _edited(watched.rule, edits)
    if new.name != old.name and any(other.name == new.name for other in watched.file.read()):
        raise BadInputError(f"another rule is named {new.name!r}.")
    if watched.is_confined:
        refuse_files(new.dependent.page, new.referenced.page)
    if (new.dependent, new.referenced) != (old.dependent, old.referenced) and not form.all("anyway"):
        with pages_for(form.request, watched.is_confined, watched.file.base) as pages:
            if problems := check_rule(new, pages).problems:
                raise BadInputError(f"the rule would be broken: {problems[0]}")
    if edits.keys() & {"site", "folder"}:
        _save_folder(watched, saved, saved | edits)
    if new != old:
        watched.file.edit(old, new)
    if (key := replace(watched, rule=new).key) != watched.key:
        RuleHistory(reader.archive.database).rename(watched.key, key)
    return checked_now(form.request, key)


def _edited(rule: Rule, edits: dict[str, str]) -> Rule:
    dependent, referenced = (
        Side(edits.get(name, side.page), edits.get(f"{name}_wrapper", side.wrapper))
        for name, side in zip(SIDES, (rule.dependent, rule.referenced), strict=True)
    )
    if not ((name := edits.get("name", rule.name)) and dependent.page and referenced.page):
        raise BadInputError("a rule needs a name and two pages.")
    for field in edits.keys() & {f"{side}_wrapper" for side in SIDES}:
        parse_wrapper(edits[field])
    if every := edits.get("every", rule.every):
        parse_milliseconds(every)
    if "tolerance" in edits:
        rule = replace(rule, tolerance=parse_tolerance(edits["tolerance"]) if edits["tolerance"] else None)
    fix = edits["fix"] == "yes" if "fix" in edits else rule.fix
    return replace(rule, name=name, dependent=dependent, referenced=referenced, every=every or None, fix=fix)


def _save_folder(watched: Watched, saved: dict[str, str], typed: dict[str, str]) -> None:
    file = watched.file
    before = file.folders()
    if typed["folder"]:
        file.set_folder(typed["site"], str(file.base / os.path.expanduser(typed["folder"])))
    elif not saved["folder"]:
        raise BadInputError("give the folder that this site comes from.")
    if saved["folder"] and (not typed["folder"] or len(file.folders()) > len(before)):
        file.set_folder(saved["site"], None)
