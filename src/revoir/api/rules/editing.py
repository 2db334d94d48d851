"""A rule as the fields of a form, and the rule that edited fields make."""

import os
import re
from dataclasses import replace
from urllib.parse import urljoin

from revoir.api.rules.preview import SIDES
from revoir.consistency.containment import parse_tolerance
from revoir.consistency.fixing.source_file import folder_of
from revoir.consistency.pages.document import is_url
from revoir.consistency.rules import Rule, RuleFile, RuleSide
from revoir.consistency.wrappers import parse_wrapper
from revoir.model.errors import BadInputError
from revoir.model.text import well_formed
from revoir.model.units import parse_milliseconds


def rule_query(dependent: RuleSide, referenced: RuleSide, is_stored: bool) -> dict[str, str]:
    query = {
        "dependent": dependent.page,
        "dependent_wrapper": dependent.wrapper,
        "referenced": referenced.page,
        "referenced_wrapper": referenced.wrapper,
    }
    return {name: well_formed(text) for name, text in query.items()} | ({"stored": "1"} if is_stored else {})


def shared_folder(dependent: RuleSide, referenced: RuleSide) -> str:
    """What the names of all of a rule's pages start with, up to a slash. Pages on two hosts share nothing."""
    one, other = re.split(r"[*?]", dependent.page)[0], referenced.page
    folders = (one[: slash.end()] for slash in re.finditer(r"(?<![:/])/", one))
    return max(filter(other.startswith, folders), default="")


def editable_values(rule: Rule, is_confined: bool) -> dict[str, str]:
    """Each field as the form shows it. A confined rule touches no file, so it has neither a folder nor `fix`."""
    values = {"name": rule.name} | rule_query(rule.dependent, rule.referenced, is_stored=False)
    values |= {"every": rule.every or "", "tolerance": "" if rule.tolerance is None else str(float(rule.tolerance))}
    if not is_confined:
        values["fix"] = "yes" if rule.fix else "no"
        if is_url(rule.referenced.page):
            values |= _site_and_folder(rule)
    return {name: " ".join(text.splitlines()).strip() for name, text in values.items()}


def _site_and_folder(rule: Rule) -> dict[str, str]:
    if folder := folder_of(rule.referenced.page, rule.folders):
        return {"site": folder.url, "folder": folder.path}
    return {"site": shared_folder(rule.dependent, rule.referenced) or urljoin(rule.referenced.page, "/"), "folder": ""}


def edited(rule: Rule, edits: dict[str, str]) -> Rule:
    dependent, referenced = (
        RuleSide(edits.get(name, side.page), edits.get(f"{name}_wrapper", side.wrapper))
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


def save_folder(file: RuleFile, saved: dict[str, str], typed: dict[str, str]) -> None:
    before = file.folders()
    if typed["folder"]:
        file.set_folder(typed["site"], str(file.base / os.path.expanduser(typed["folder"])))
    elif not saved["folder"]:
        raise BadInputError("give the folder that this site comes from.")
    if saved["folder"] and (not typed["folder"] or len(file.folders()) > len(before)):
        file.set_folder(saved["site"], None)
