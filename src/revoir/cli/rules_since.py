"""What the archive adds to the report of `revoir rules check`."""

from collections.abc import Sequence

from revoir.archive.archive import Archive
from revoir.consistency.checking import Result
from revoir.consistency.since import missing_items, since_when
from revoir.consistency.sources import is_url
from revoir.home.user import User
from revoir.model.rule_events import Since


def since_by_rule(user: User, results: Sequence[Result], until: int) -> dict[str, Since]:
    """Rules on files leave the archive unopened, as a site's CI has none."""
    on_web = [each for each in results if is_url(each.rule.dependent.page) and is_url(each.rule.referenced.page)]
    if not any(map(missing_items, on_web)):
        return {}
    with Archive.open(user.archive_path) as archive:
        found = {each.rule.name: since_when(user, archive, each, missing_items(each), until) for each in on_web}
    return {name: since for name, since in found.items() if since}


def manager_origin(user: User) -> str:
    from revoir.web.server import DEFAULT_PORT  # Slow to import.
    from revoir.web.sign_in import Run, running

    return (running(user) or Run(DEFAULT_PORT)).origin
