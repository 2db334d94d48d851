"""`revoir redact`."""

import click

from revoir.archive.archive import Archive
from revoir.archive.check import damaged_copies
from revoir.archive.removal.forget import finish_forgetting
from revoir.cli.deleting import confirm
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.home.user import User
from revoir.model.redaction.detection.findings import SecretFinding
from revoir.model.text import counted, printable
from revoir.record.privacy.redacting import Redaction, Survey
from revoir.upkeep.common_archive import withdraw_forgotten

_LISTED = 20


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be replaced, listing every address.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
@click.pass_obj
@pass_archive
def redact(archive: Archive, user: User, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Find the passwords, tokens and keys that the archive holds, and replace them with stand-ins for good.

    Recording does this by itself. Run it once on an archive that an earlier Revoir made.
    """
    redaction = Redaction(archive)
    survey = redaction.preview()
    for line in _preview(archive, survey, None if dry_run else _LISTED):
        click.echo(printable(line), err=as_json)
    if survey.found and not dry_run:
        confirm("This cannot be undone. Replace them?", yes)
        survey = redaction.apply()
        withdraw_forgotten(user, archive)  # A shared visit whose address has changed.
        click.echo("Replaced. Backups and earlier exports still hold them.", err=as_json)
    elif not dry_run:
        finish_forgetting(archive)  # An interrupted run may have left only the scrubbing.
    if as_json:
        secrets = {url: [one._asdict() for one in sorted(found)] for url, found in survey.found.items()}
        echo_json([{"url": url, "secrets": found} for url, found in secrets.items()])


def _preview(archive: Archive, survey: Survey, most: int | None) -> list[str]:
    lines = ["Revoir finds no secret in the archive."]
    if found := survey.found:
        places, addresses = counted(survey.places, "place"), counted(len(found), "URL")
        lines = [f"Redacting replaces the secrets in {places}, under {addresses}, with stand-ins. All else stays."]
        lines += [f"  {url}: {', '.join(map(_named, sorted(found[url])))}" for url in list(found)[:most]]
        if most and len(found) > most:
            lines.append(f"  and {len(found) - most:,} more, which --dry-run lists")
        if damaged_copies.kept(archive.database.path):
            lines.append("It also deletes the damaged file that a repair kept, which may hold them too.")
    if survey.unreadable:
        lines.append(f"Damage kept {counted(survey.unreadable, 'part')} from being read. Run `revoir verify`.")
    return lines


def _named(finding: SecretFinding) -> str:
    return f"{finding.kind} ({finding.name})" if finding.name else finding.kind
