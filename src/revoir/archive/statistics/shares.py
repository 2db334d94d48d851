"""What one body adds to the statistics of space."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from revoir.archive.db.database import Bindings, Database
from revoir.archive.statistics.activity import QUARTER

# No site has a space in its name.
SHARED = "shared by sites"
NO_PAGE = "of no page"

Amounts = Counter[tuple[str, str | int]]  # By the kind and key of the table `sums`.

_FIRST_EXCHANGE = "FROM exchanges WHERE body_id = bodies.id ORDER BY seen, kind LIMIT 1"
_FACTS = f"""SELECT id, size, stored_size, added,
    (SELECT iif(EXISTS (
            SELECT 1 FROM page_bodies AS later CROSS JOIN pages AS other ON other.id = later.page_id
            WHERE later.body_id = bodies.id AND later.page_id > pages.id AND other.site != pages.site
        ), '{SHARED}', site)
        FROM page_bodies CROSS JOIN pages ON pages.id = page_id WHERE body_id = bodies.id ORDER BY page_id LIMIT 1),
    (SELECT seen {_FIRST_EXCHANGE}), (SELECT kind {_FIRST_EXCHANGE}),
    EXISTS (SELECT 1 FROM renderings WHERE body_id = bodies.id)
        OR EXISTS (SELECT 1 FROM renderings WHERE thumbnail_id = bodies.id)
        OR EXISTS (SELECT 1 FROM dropped_text WHERE body_id = bodies.id)
    FROM bodies"""
_OTHER_USES = """SELECT taken, 'rendering' FROM renderings WHERE body_id = ?1
    UNION ALL SELECT taken, 'thumbnail' FROM renderings WHERE thumbnail_id = ?1
    UNION ALL SELECT seen, 'dropped text' FROM dropped_text WHERE body_id = ?1"""


class Share(NamedTuple):
    """A body has the time and type of its first use. The time it was added would date all of an import to one day."""

    body_id: int
    site: str
    time: int
    type: str | None
    size: int
    stored_size: int
    other_uses: int

    def add_to(self, amounts: Amounts, sign: int = 1) -> None:
        stored_size = sign * self.stored_size
        amounts["total", "bodies"] += sign
        amounts["total", "distinct_bytes"] += sign * self.size
        amounts["total", "logical_bytes"] += sign * self.size * self.other_uses
        amounts["total", "stored_body_bytes"] += stored_size
        amounts["site", self.site] += stored_size
        amounts["type", self.type or "other"] += stored_size
        amounts["quarter", self.time - self.time % QUARTER] += stored_size


def present_shares(db: Database, condition: str = "1", bindings: Bindings = ()) -> Iterator[Share]:
    """Worked out from what is recorded, for the bodies that meet the condition."""
    for row in db.rows(f"{_FACTS} WHERE {condition}", bindings):
        body_id, size, stored_size, added, site, seen, kind, has_other_uses = row
        others = db.run(_OTHER_USES, (body_id,)) if has_other_uses else []
        time, kind = min([*others, (seen, kind)] if kind else others, default=(added, None))
        yield Share(body_id, NO_PAGE if site is None else site, time, kind, size, stored_size, len(others))
