"""`revoir show`."""

import math
from dataclasses import asdict

import click

from revoir.archive.archive import Archive
from revoir.archive.write.redraws import with_kept_redraws
from revoir.changes.counts import VersionCounter
from revoir.cli.failures import failure_json, failure_note
from revoir.cli.options import addressed, echo_json, json_option, moment_options, pass_archive
from revoir.cli.pages import page_json
from revoir.model.moments import Moment, local_time, rfc3339
from revoir.model.stored import Component, Page, StoredVisit
from revoir.model.text import counted, human_duration, human_size, printable
from revoir.replay.absent import required_page
from revoir.replay.resolver import Resolver


@click.command()
@click.argument("url")
@json_option
@moment_options
@pass_archive
def show(archive: Archive, url: str, as_json: bool, moment: Moment) -> None:
    """Show a page's versions and visits, and the components and gaps of one visit."""
    page_id = required_page(Resolver(archive), *addressed(archive, url, moment)).page_id
    VersionCounter(archive, math.inf).compare([page_id])
    with archive.database.transaction(write=False):
        visit = required_page(Resolver(archive), *addressed(archive, url, moment))
        page = archive.pages.get(visit.page_id)
        assert page, "a visit has a page"
        [page] = with_kept_redraws(archive.database, [page])
        if as_json:
            echo_json(_as_json(archive, page, visit))
        else:
            click.echo("\n".join(map(printable, _as_lines(archive, page, visit))))


def _as_json(archive: Archive, page: Page, shown: StoredVisit) -> dict[str, object]:
    components = [_component_json(component) for component in archive.visits.components(shown.id)]
    visits = archive.visits.of_page(page.id)
    return page_json(page, archive.annotations.of(page.id)) | {
        "versions": [
            {"id": one.id, "first_visit": rfc3339(one.first_visit), "last_visit": rfc3339(one.last_visit)}
            | {"visits": one.visits}
            for one in archive.pages.versions(page.id)
        ],
        "visits": [_visit_json(archive, visit) for visit in visits if visit.via.is_visit],
        "crawls": [_visit_json(archive, crawl) for crawl in visits if not crawl.via.is_visit],
        "shown_visit": shown.id,
        "later_failure": failure_json(failure) if (failure := Resolver(archive).later_failure(shown)) else None,
        "components": components,
        "redacted": any(component["redacted"] for component in components),
        "gaps": [component for component in components if component["error"]],
        "renderings": [{"taken": rfc3339(one.taken)} for one in archive.visits.renderings(shown.id)],
        "dropped_text": [line for one in archive.visits.dropped_text(shown.id) for line in one.lines],
        "dropped_text_gaps": [gap for one in archive.visits.dropped_text(shown.id) for gap in one.gaps],
    }


def _visit_json(archive: Archive, visit: StoredVisit) -> dict[str, object]:
    leader = archive.visits.get(visit.led_by) if visit.led_by else None
    return {
        "id": visit.id,
        "version": visit.version_id,
        "start": rfc3339(visit.started),
        "dwell_seconds": visit.dwell_seconds,
        "window": asdict(visit.window) if visit.window else None,
        "led_by": {"id": leader.id, "url": leader.url} if leader else None,
        "via": visit.via,
        "failure": Resolver(archive).cause_of_failure(visit),
    } | asdict(archive.visits.provenance(visit.id))


def _component_json(component: Component) -> dict[str, object]:
    exchange = component.exchange
    return {
        "url": exchange.url,
        "method": exchange.method,
        "kind": exchange.kind,
        "role": component.role,
        "seen": rfc3339(exchange.seen),
        "published": rfc3339(exchange.published),
        "status": exchange.status,
        "error": exchange.error and str(exchange.error),
        "cause": exchange.error and exchange.error.cause,
        "valid": exchange.problem is None,
        "redacted": exchange.redacted,
        "content_type": exchange.content_type,
        "size": exchange.body.size if exchange.body else None,
        "sha256": exchange.body.sha256.hex() if exchange.body else None,
    }


def _as_lines(archive: Archive, page: Page, shown: StoredVisit) -> list[str]:
    numbers = {version.id: number for number, version in enumerate(archive.pages.versions(page.id), 1)}
    resolver = Resolver(archive)
    lines = [
        page.title or "(no title)",
        page.url,
        f"{counted(page.visits, 'visit')}, {counted(page.versions, 'version')}, "
        f"{human_duration(page.dwell_seconds)} in front; "
        f"{human_size(page.logical_size)} logical, {human_size(page.physical_size)} physical; "
        f"{page.problem or ('valid' if page.has_content else 'no content')}",
        "",
        "Visits",
    ]
    for visit in archive.visits.of_page(page.id):
        leader = archive.visits.get(visit.led_by) if visit.led_by else None
        window, made = visit.window, archive.visits.provenance(visit.id)
        details = (
            f"version {numbers[visit.version_id]}"
            if visit.version_id
            else resolver.cause_of_failure(visit) or "no content",
            "" if visit.via.brings_content and visit.via.is_visit else f"({visit.via})",
            human_duration(visit.dwell_seconds),
            f"{window.width}×{window.height} at {window.left},{window.top}" if window else "",
            f"by {made.person} on {made.machine}" if made.person else "",
            f"from {leader.url}" if leader else "",
        )
        marker = "*" if visit.id == shown.id else " "
        lines.append(f"{marker} {local_time(visit.started)}  {'  '.join(filter(None, details))}")
    if failure := resolver.later_failure(shown):
        lines += ["", failure_note(failure)]
    exchanges = [component.exchange for component in archive.visits.components(shown.id)]
    lines += ["", f"Components on {local_time(shown.started)}"] if exchanges else []
    for one in exchanges:
        size = human_size(one.body.size) if one.body else "-"
        lines.append(f"  {one.status or '-':>3}  {one.kind:8}  {size:>8}  {one.method} {one.url}")
    if redacted := [f"  {one.method} {one.url}" for one in exchanges if one.redacted]:
        lines += ["", "Redacted: secrets in these were replaced by stand-ins", *redacted]
    if gaps := [f"  {one.url}: {one.error}" for one in exchanges if one.error]:
        lines += ["", "Gaps", *gaps]
    return lines
