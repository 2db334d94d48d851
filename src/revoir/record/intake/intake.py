"""The one way in, at the service's end: one source's values pass the privacy filter and go to the archive's writer."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

import msgspec

from revoir.home.settings import Settings
from revoir.model.errors import ArchiveError, RevoirError, cause_of
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.redaction.detection.findings import SecretKind
from revoir.model.values import Exchange, Visit
from revoir.protocol import messages
from revoir.protocol.calls import Job
from revoir.protocol.channel import ArrivedBody, from_plain, to_plain
from revoir.protocol.messages import LearntSecret, Receipt, Record, Value, size_of
from revoir.record.intake.open_screens import OpenScreens
from revoir.record.intake.storage import StorageWrites
from revoir.record.intake.twins import Twins
from revoir.record.intake.writer_thread import Account, WriterThread
from revoir.record.intake.writes import Unfinished, Write, Writes, own_provenance
from revoir.record.privacy.filter import PrivacyFilter
from revoir.record.privacy.late_secrets import Hindsight, LateSecrets

_Item = TypeVar("_Item")


class Intake:
    """The source has seen to pauses, which only it can date. The filter runs on the writer's thread."""

    def __init__(self, job: Job, writer: WriterThread, record: Record) -> None:
        self._user, self._writer = job.user, writer
        self._settings = Settings()
        self._numbers = count()
        self._refusals = writer.refusals
        self._late_secrets = LateSecrets(job.archive, record.rows_before)
        self._rows_before: dict[str, int] | None = dict(self._late_secrets.before_run)
        self._account = Account(self._late_secrets.work_a_little)
        self._learnt: deque[LearntSecret] = deque()
        hindsight = Hindsight(job.archive, partial(writer.submit, self._account))
        self._privacy = PrivacyFilter(job.archive.secrets, hindsight.look_back, self._note_learnt)
        for secret in record.learnt:
            self._privacy.known(f"https://{secret.site}/").add(secret.value, SecretKind(secret.kind))
        self._learnt.clear()
        self._writes = Writes(self._privacy, hindsight, job.one(Twins))
        self._storage = StorageWrites(job.archive, self._privacy)
        self._screens = OpenScreens(job.archive)
        self._streams = Unfinished(job.archive, self._privacy, is_resumed=record.rows_before is not None)
        if writer.join(self._account) and self._streams.were_left and not writer.problem:
            writer.submit(self._account, self._streams.recovery)

    def _note_learnt(self, site: str, value: str, kind: SecretKind) -> None:
        self._late_secrets.learnt(site, value, kind)
        self._learnt.append(LearntSecret(site, value, kind.value))

    def take(self, values: Sequence[object], large_bodies: Sequence[Body]) -> None:
        with suppress(RevoirError, OSError):  # The source took these values under the last that could be read.
            self._settings = self._user.settings()
        for plain in values:
            try:
                value: Value = from_plain(plain, Value, large_bodies)
            except (msgspec.ValidationError, IndexError) as error:
                self._writer.submit(self._account, partial(self._unreadable, plain, error), 0, next(self._numbers))
                continue
            prepare = partial(self._prepared, value, self._settings)
            needs_room = not isinstance(value, messages.PasswordTyped)  # A page may repeat it once there is room.
            self._writer.submit(self._account, prepare, size_of(value), next(self._numbers), needs_room)

    def receipt(self) -> Receipt:
        account, refusals = self._account, self._refusals
        done = _drained(account.done)  # First, so that all that came of these values is in this receipt too.
        self._refusals, rows_before, self._rows_before = self._writer.refusals, self._rows_before, None
        return Receipt(
            done,
            len(_drained(account.lost)),
            self._writer.problem,
            self._refusals > refusals,
            _drained(account.notices),
            _drained(self._learnt),
            rows_before,
        )

    def close(self) -> None:
        self._writer.leave(self._account)
        try:
            self._late_secrets.finish()
        except Exception as error:  # noqa: BLE001 - reported
            cause = cause_of(error, ArchiveError)
            message = f"Secrets that were learnt after their pages may not all be removed: {cause}"
            self._writer.report_error(message, self._account)

    def _unreadable(self, plain: Any, error: Exception) -> Write | None:
        """An exchange whose answer is at fault leaves a gap."""
        with suppress(msgspec.ValidationError, LookupError, TypeError):
            gap = {"status": None, "headers": (), "body": None, "error": to_plain(Gap(Cause.FAULT))}
            value = from_plain(plain | {"exchange": plain["exchange"] | gap}, messages.Exchanged)
            self._writer.count_lost(error, self._account)
            return self._prepared(value, self._settings)
        raise error

    def _prepared(self, value: Value, settings: Settings) -> Write | None:
        if isinstance(value, messages.Previewed):
            self._privacy.learn(value.exchange)
        elif isinstance(value, messages.PasswordTyped):
            self._privacy.learn_password(value.password, value.url)
        elif not any(map(settings.excludes, _urls(value))):
            return self._write_for(value, settings)
        return None

    def _write_for(self, value: Value, settings: Settings) -> Write | None:
        match value:
            case messages.Visited(visit):
                return self._writes.visit(visit, own_provenance(self._user, settings))
            case messages.Exchanged(exchange, owner, role) if not self._streams.was_deleted(exchange):
                return self._writes.exchange(self._writer.room.fitted(_as_arrived(exchange)), owner, role, settings)
            case messages.StreamGrew(exchange, owner, offset) if _as_arrived(exchange).body:
                return self._streams.piece(exchange, owner, offset, settings)
            case messages.StreamEnded(exchange):
                return self._streams.end(exchange, settings)
            case messages.MadeExtra(exchange, visit):
                return self._writes.make_extra(exchange, visit)
            case messages.Rendered(rendering, visit) if kept := self._screens.rendering(rendering, visit.uid):
                return self._writes.rendering(kept, visit)
            case messages.RenderingEnded(end, visit):
                return self._writes.rendering_ended(end, visit)
            case messages.TextDropped(dropped, visit) if text := self._screens.dropped_text(dropped, visit.uid):
                return self._writes.dropped_text(text, visit)
            case messages.FoundInStorage() | messages.WroteToStorage():
                return self._storage.write(value.storage, value.visit, settings)
        return None


def _urls(value: Value) -> set[str]:
    exchange: Exchange | None = getattr(value, "exchange", None)
    visit: Visit | None = getattr(value, "visit", None)
    return {each.url for each in (exchange and exchange.request, visit) if each}


def _as_arrived(exchange: Exchange) -> Exchange:
    gap = exchange.body.gap if isinstance(exchange.body, ArrivedBody) else None
    return replace(exchange, body=None, error=gap) if gap else exchange


def _drained(queue: deque[_Item]) -> list[_Item]:
    return [queue.popleft() for _ in range(len(queue))]
