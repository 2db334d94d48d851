"""Each watched rule's state and history, and the alerts that are still to be delivered."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

import msgspec

from revoir.archive.archive import Archive
from revoir.archive.db.database import Row
from revoir.model.addresses.urls import is_web, lookup_key, normalised
from revoir.model.errors import RevoirError
from revoir.model.rule_events import Event, Fault, Since, oldest_since

_GIVEN_UP = -1  # As the time at which an alert is due.
_WITH_ITS_LOGS = "rule = ?1 OR rule GLOB ?1 || '/*'"
_PAGES = """SELECT id FROM pages WHERE key BETWEEN ?1 AND ?2
    UNION SELECT page_id FROM urls CROSS JOIN exchanges ON exchanges.url_id = urls.id
        CROSS JOIN components ON exchange_id = exchanges.id CROSS JOIN visits ON visits.id = visit_id
        WHERE urls.key = ?1 AND kind = 'document' AND status BETWEEN 301 AND 308"""
_LATEST = """SELECT latest.version_id,
        (SELECT body_id FROM renderings WHERE visit_id = latest.id AND ?2 ORDER BY taken DESC),
        (SELECT max(id) FROM visits WHERE page_id = page.value AND via = 'crawl')
    FROM json_each(?1) AS page LEFT JOIN visits AS latest ON latest.id = (SELECT id FROM visits
        WHERE page_id = page.value AND version_id IS NOT NULL AND (?2 OR via != 'crawl') ORDER BY started DESC)"""


@dataclass(frozen=True, slots=True)
class RuleState:
    checked: int
    pages: list[str]
    faults: list[Fault]

    @property
    def is_forgotten(self) -> bool:
        """Until the rule can be checked again."""
        return not self.checked

    @property
    def since(self) -> Since | None:
        return oldest_since(self.faults)

    @property
    def label(self) -> str:
        if self.is_forgotten and not self.faults:
            return "unchecked"
        if any(fault.is_broken for fault in self.faults):
            return "broken"
        return "violated" if self.faults else "holds"


@dataclass(frozen=True, slots=True)
class Alert:
    event_id: int
    channel: str
    attempts: int
    due: int
    error: str | None
    event: Event

    @property
    def is_given_up(self) -> bool:
        return self.due == _GIVEN_UP


def _alert(row: Row) -> Alert:
    return Alert(row[0], row[1], row[2], row[3], row[4], _event(row[5]))


def _event(text: str) -> Event:
    return msgspec.convert(json.loads(text), Event)


class RuleHistory:
    def __init__(self, archive: Archive) -> None:
        self._db = archive.database
        self.transaction = self._db.transaction

    def has(self, rule: str) -> bool:
        """Whether `remove` would find anything."""
        return bool(self._db.value(f"SELECT 1 FROM rule_states WHERE {_WITH_ITS_LOGS}", (rule,)))

    def state(self, rule: str) -> RuleState | None:
        row = self._db.row("SELECT checked, pages, faults FROM rule_states WHERE rule = ?", (rule,))
        return RuleState(row[0], json.loads(row[1]), msgspec.convert(json.loads(row[2]), list[Fault])) if row else None

    def save(self, rule: str, state: RuleState, events: Iterable[Event], channels: Sequence[str]) -> None:
        """Call it in the transaction that read the earlier state, so that two checks report an event once."""
        self._db.run(
            """INSERT INTO rule_states VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET checked = ?2, pages = ?3, faults = ?4""",
            (rule, state.checked, json.dumps(state.pages), json.dumps([asdict(fault) for fault in state.faults])),
        )
        for event in events:
            sql = "INSERT INTO rule_events (rule, time, event) VALUES (?, ?, ?)"
            event_id = self._db.insert(sql, (rule, event.time, json.dumps(asdict(event))))
            for channel in channels:
                self._db.run("INSERT INTO alert_queue (event_id, channel) VALUES (?, ?)", (event_id, channel))

    def events(self, rule: str, limit: int) -> list[Event]:
        """Newest first."""
        rows = self._db.run("SELECT event FROM rule_events WHERE rule = ? ORDER BY id DESC LIMIT ?", (rule, limit))
        return [_event(text) for (text,) in rows]

    def unseen(self, limit: int) -> list[tuple[int, Event]]:
        rows = self._db.run("SELECT id, event FROM rule_events WHERE NOT is_seen ORDER BY id DESC LIMIT ?", (limit,))
        return [(event_id, _event(text)) for event_id, text in rows]

    def count_news(self) -> int:
        """Events that are unseen, or whose delivery is failing. The page that says what is damaged asks too."""
        sql = """SELECT count(*) FROM rule_events
            WHERE NOT is_seen OR id IN (SELECT event_id FROM alert_queue WHERE attempts)"""
        try:
            return int(self._db.value(sql))
        except RevoirError:
            return 0

    def mark_seen(self, up_to: int) -> None:
        self._db.run("UPDATE rule_events SET is_seen = 1 WHERE id <= ? AND NOT is_seen", (up_to,))
        self._db.run("DELETE FROM alert_queue WHERE event_id <= ? AND due = ?", (up_to, _GIVEN_UP))

    def next_alerts(self) -> list[Alert]:
        """The oldest of each channel: a repair must not overtake its violation."""
        rows = self._db.run(
            """SELECT min(event_id), channel, attempts, due, error, event
                FROM alert_queue JOIN rule_events ON id = event_id WHERE due != ? GROUP BY channel""",
            (_GIVEN_UP,),
        )
        return list(map(_alert, rows))

    def failed_alerts(self) -> list[Alert]:
        """Of each channel, the one that is being tried again, and the latest that was given up on."""
        rows = self._db.run(
            """SELECT max(event_id), channel, attempts, due, error, event
                FROM alert_queue JOIN rule_events ON id = event_id WHERE attempts GROUP BY channel, due = ?""",
            (_GIVEN_UP,),
        )
        return list(map(_alert, rows))

    def remove_alert(self, alert: Alert) -> None:
        self._db.run("DELETE FROM alert_queue WHERE (event_id, channel) = (?, ?)", (alert.event_id, alert.channel))

    def postpone(self, alert: Alert, due: int, error: str) -> None:
        sql = "UPDATE alert_queue SET attempts = attempts + 1, due = ?, error = ? WHERE (event_id, channel) = (?, ?)"
        self._db.run(sql, (due, error, alert.event_id, alert.channel))

    def give_up(self, alert: Alert, error: str) -> None:
        """It stays on show, and those behind it go ahead."""
        self.postpone(alert, _GIVEN_UP, error)

    def retry_now(self) -> None:
        """Also what was given up on, unless later news of its rule has arrived and made it untrue."""
        self._db.run(
            """DELETE FROM alert_queue AS stale WHERE due = ? AND EXISTS (
                SELECT 1 FROM rule_events AS own JOIN rule_events AS later USING (rule)
                WHERE own.id = stale.event_id AND later.id > own.id
                    AND later.id NOT IN (SELECT event_id FROM alert_queue WHERE channel = stale.channel))""",
            (_GIVEN_UP,),
        )
        self._db.run("UPDATE alert_queue SET due = 0")

    def hasten(self) -> None:
        self._db.run("UPDATE alert_queue SET due = 0 WHERE due > 0")

    def page_ids(self, pattern: str) -> list[int]:
        """The pages that a URL may stand for: where it redirects to as well, and with a `*` all that begin alike."""
        start, star, _ = lookup_key(normalised(pattern) or pattern).partition("*")
        return [page_id for (page_id,) in self._db.run(_PAGES, (start, start + "\x7f" * len(star)))]

    def latest_versions(self, pattern: str, *, with_crawls: bool) -> list[Row]:
        """For each page its version and rendering, and the id of the last visit that a crawl added."""
        return self._db.run(_LATEST, (json.dumps(self.page_ids(pattern)), with_crawls))

    def last_visit_id(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM visits"))

    def rename(self, rule: str, new: str) -> None:
        with self._db.transaction():
            self.remove(new)
            self._db.run(
                "INSERT INTO rule_states SELECT ?, checked, pages, faults FROM rule_states WHERE rule = ?", (new, rule)
            )
            self._db.run("UPDATE rule_events SET rule = ? WHERE rule = ?", (new, rule))
            self.remove(rule)

    def remove(self, rule: str) -> None:
        self._db.run(f"DELETE FROM rule_states WHERE {_WITH_ITS_LOGS}", (rule,))

    def forget(self, is_forgotten: Callable[[str], bool]) -> None:
        """A rule's whole history goes, since any event may quote either side."""
        for rule, pages in self._db.run("SELECT rule, pages FROM rule_states"):
            if any(url and is_web(url) and is_forgotten(url) for url in map(normalised, json.loads(pages))):
                with self._db.transaction():
                    self.remove(rule)
                    self.save(rule, RuleState(0, [], []), (), ())
