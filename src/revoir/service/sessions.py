"""Serving one client of one user's archive, on the connection's own thread."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from revoir.archive.crypto.passphrase import require_passphrase
from revoir.home.user import User
from revoir.model.errors import ServiceError
from revoir.model.http.body import Body
from revoir.protocol.calls import run_call
from revoir.protocol.channel import Channel
from revoir.protocol.messages import Attend, Batch, Call, Import, Receipt, Record, Returned, Unlock, Welcome
from revoir.service.stores import Store, Stores

_POLL_SECONDS = 0.25

Test = Callable[[], bool]


def serve(
    channel: Channel,
    purpose: Record | Attend | Call | Unlock,
    user: User,
    passphrase: str | None,
    stores: Stores,
    is_stopping: Test,
) -> None:
    """The last answer comes after the archive has been let go."""
    # A recorder can add to an archive that another client has unlocked. A call or an import could learn of it.
    if passphrase is not None or type(purpose) is not Record:
        require_passphrase(user.archive_path, passphrase)
    with ExitStack() as held:
        store = held.enter_context(stores.using(user))
        match purpose:
            case Unlock():
                store.is_unlocked_by_hand = True
                channel.send(Welcome())
            case Call():
                _serve_call(channel, purpose, store, held, is_stopping)
            case Record():
                _serve_source(channel, purpose, store, held, is_stopping)
            case Attend():
                _serve_batches(channel, lambda *_: None, Receipt, held, is_stopping)


def _serve_call(channel: Channel, call: Call, store: Store, held: ExitStack, is_stopping: Test) -> None:
    channel.send(Welcome())
    with closing(run_call(call, replace(store.job, environment=call.environment))) as answers:
        while not isinstance(answer := next(answers), Returned):
            if is_stopping():
                raise ServiceError("the service was stopped before it had finished. Try again.")
            channel.send(answer)
    held.close()
    channel.send(answer)


def _serve_source(channel: Channel, record: Record, store: Store, held: ExitStack, is_stopping: Test) -> None:
    from revoir.record.intake.imports import ImportIntake  # Slow to import, and only sources need them.
    from revoir.record.intake.intake import Intake

    if isinstance(record, Import):
        intake: Intake = ImportIntake(store.job, store.writer, record)
        store.imports.add(intake)
        held.callback(store.imports.remove, intake)
    else:
        intake = Intake(store.job, store.writer, record)
    held.enter_context(closing(intake))
    store.source_problems[intake] = None
    held.callback(store.source_problems.pop, intake)

    def take(batch: Batch, large_bodies: list[Body]) -> None:
        store.source_problems[intake] = batch.problem
        intake.take(batch.values, large_bodies)

    _serve_batches(channel, take, intake.receipt, held, is_stopping)


def _serve_batches(
    channel: Channel,
    take: Callable[[Batch, list[Body]], None],
    receipt: Callable[[], Receipt],
    held: ExitStack,
    is_stopping: Test,
) -> None:
    channel.send(Welcome())
    while not is_stopping():
        if not channel.has_message(_POLL_SECONDS):
            continue
        batch: Batch = channel.receive(Batch)
        take(batch, [channel.receive_body() for _ in range(batch.large_bodies)])
        if batch.is_last:
            _finish(channel, receipt, held)
            return
        channel.send(receipt())


def _finish(channel: Channel, receipt: Callable[[], Receipt], held: ExitStack) -> None:
    """Receipts go on meanwhile, so that the client can tell a long ending from a service that is stuck."""
    with ThreadPoolExecutor(1) as thread:
        ending = thread.submit(held.pop_all().close)
        while not wait([ending], _POLL_SECONDS).done:
            with suppress(OSError):
                channel.send(receipt())
    ending.result()
    channel.send(receipt())
    channel.send(Returned())
