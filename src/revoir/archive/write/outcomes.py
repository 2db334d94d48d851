"""Whether an answer is the page. It is decided here, once for each visit, and everything else goes by that.

A visit that is not the page has no version. The resolver passes over it, and over the exchanges that led to it,
wherever there is a good copy. Triggers clear a visit's outcome when its source or renderings change.
"""

from collections.abc import Mapping

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database
from revoir.archive.read.visits import Visits
from revoir.model import limits
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.gaps import WITHHELD, Cause, is_damage, lacks_content
from revoir.model.http.body import Body
from revoir.model.http.headers import header
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.markup.html import as_utf8
from revoir.model.markup.walls import TAIL_BYTES, has_content, has_its_end, hints_in, look_of, may_be_wall
from revoir.model.moments import END
from revoir.model.outcomes import Outcome
from revoir.model.stored import StoredBody, StoredExchange, StoredRendering
from revoir.model.values import Via

_STATES_READ = 8
_LOOKS_REMEMBERED = 2048
_LARGE_BYTES = 256 * limits.KIB
# The browser had the whole source, though Revoir has not. So a rendering shows the whole page.
_ONLY_NOT_KEPT = {
    *WITHHELD,
    Cause.NOT_HELD,
    Cause.CLOSED_FIRST,
    Cause.ONLY_DECODED,
    Cause.REENCODED,
    Cause.OVER_BROWSER_LIMIT,
    Cause.OVER_BODY_LIMIT,
    Cause.OVER_QUOTA,
    Cause.DISK_FULL,
    Cause.PAUSED,
    Cause.HOLDS_TOKENS,
    Cause.FAULT,
    Cause.SYSTEM_ERROR,
    Cause.NO_EARLIER_COPY,
    Cause.ORIGINAL_ABSENT,
    Cause.HAR_NO_BODY,
}
# A source comes again with each revisit and each route, and reading it would cost more than storing the visit.
_looks: dict[object, Outcome] = {}
_with_content: dict[object, bool] = {}


class Judge:
    def __init__(self, database: Database, bodies: Bodies, at_hand: Mapping[int, Body]) -> None:
        """The bodies `at_hand`, by id, need not be read back, which would slow recording."""
        self._at_hand = at_hand
        self._db = database
        self._bodies = bodies
        self._visits = Visits(database, bodies)

    def judge_new(self, page_id: int) -> None:
        """Inside a transaction. Gives an outcome to each of the page's visits that has none."""
        sql = """SELECT visits.id, url, via FROM visits JOIN pages ON pages.id = page_id
            WHERE page_id = ? AND outcome IS NULL"""
        for visit_id, url, via in self._db.run(sql, (page_id,)):
            try:
                outcome = self._outcome(visit_id, url, Via(via))
            except (DamageError, NotStoredError):  # For `revoir verify` to report.
                outcome = Outcome.GOOD
            self._db.run("UPDATE visits SET outcome = ? WHERE id = ?", (outcome, visit_id))

    def _outcome(self, visit_id: int, url: str, via: Via) -> Outcome:
        if not (source := self._visits.source(visit_id)):
            return Outcome.NO_SOURCE
        if source.status is None:
            return Outcome.NO_ANSWER
        if source.status >= 400:
            return Outcome.HTTP_ERROR
        if is_damage(source.error):  # An earlier copy in its place would be a false past.
            return Outcome.GOOD
        if header(source.headers, "cf-mitigated") or header(source.headers, "x-amzn-waf-action"):
            return Outcome.CHALLENGE
        if source.media_type.startswith(("audio/", "video/")):  # A player fetches it in pieces.
            return Outcome.GOOD
        if states := self._visits.states.up_to(visit_id, END, _STATES_READ):
            look = self._look_of_states(url, states)
            if look is Outcome.BLANK and not (source.body and source.body.size):
                return Outcome.EMPTY
            is_whole = source.error is None or source.error.cause in _ONLY_NOT_KEPT
        elif source.body and source.body.size:
            look, is_whole = self._look_of_source(url, source, source.body, via), not lacks_content(source.error)
        else:
            return Outcome.NO_ANSWER if source.error else Outcome.EMPTY
        return Outcome.CUT if look is Outcome.GOOD and not (is_whole or self._has_its_end(source)) else look

    def _look_of_states(self, url: str, states: list[StoredRendering]) -> Outcome:
        """A visit that showed the page is good, even if it ended at a login form. The latest state is first."""
        latest, *earlier = states
        html = self._html(latest)
        # A large page with a login box is not parsed at each new state, while one that showed it is among the last few.
        if latest.body.size > _LARGE_BYTES and may_be_wall(url, html) and self._any_has_content(url, earlier):
            return Outcome.GOOD
        look = look_of(url, html)
        return Outcome.GOOD if look is Outcome.GOOD or self._any_has_content(url, earlier) else look

    def _any_has_content(self, url: str, states: list[StoredRendering]) -> bool:
        cases = {(state.body.sha256, hints_in(url)): state for state in states}
        if len(_with_content) >= _LOOKS_REMEMBERED:
            _with_content.clear()
        for case in sorted(cases, key=lambda case: case not in _with_content):
            if (has_it := _with_content.get(case)) is None:
                has_it = _with_content[case] = has_content(url, self._html(cases[case]))
            if has_it:
                return True
        return False

    def _html(self, state: StoredRendering) -> bytes:
        return self._bodies.read(state.body.id)

    def _look_of_source(self, url: str, source: StoredExchange, body: StoredBody, via: Via) -> Outcome:
        if source.media_type not in ("", *HTML_TYPES) or source.status == 206 or body.size > limits.PARSED_BYTES:
            return Outcome.GOOD
        scripts_may_draw = via not in (Via.BROWSER, Via.SAVE)
        case = (body.sha256, source.content_type, hints_in(url), scripts_may_draw)
        if (look := _looks.get(case)) is None:
            if len(_looks) >= _LOOKS_REMEMBERED:
                _looks.clear()
            data = self._at_hand[body.id].read() if body.id in self._at_hand else self._bodies.read(body.id)
            html = as_utf8(data, source.content_type)
            look = _looks[case] = look_of(url, html, scripts_may_draw=scripts_may_draw)
        return look

    def _has_its_end(self, source: StoredExchange) -> bool:
        if source.status == 206:
            return True
        if not source.body or header(source.headers, "content-length"):
            return False
        return has_its_end(b"".join(self._bodies.stream(source.body.id, max(source.body.size - TAIL_BYTES, 0))))
