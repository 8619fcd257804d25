"""Says a session's mail to it, one batch at a time. Nothing else prompts a session."""

from dataclasses import dataclass

from shunter.shared.lifecycle import brake, losses, sealing
from shunter.shared.opencode.client import DirectoryGoneError, SessionGoneError
from shunter.shared.records.mail import Batch
from shunter.shared.records.session import Role, Session, WorkerState
from shunter.shared.rules.idle.record import Upkeep
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Call, Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import Concerns, job
from shunter.worker.jobs.equip import ready
from shunter.worker.rendering import render
from shunter.worker.twins import taking_turns

# How long a batch is left to the job that sealed it. Sending it twice is safe, so this only saves requests.
_SENDERS_SECONDS = 1


@dataclass(frozen=True)
class _Sending:
    session: Session
    batch: Batch
    again: bool
    restore: bool


def _give_up(tx: Transition, cause: str, session_id: str) -> None:
    session = tx.get(Session, session_id)
    if session.role is Role.ROUTER:
        sealing.seal(tx, session)  # so that the threads which wait are in the turn that fails
    losses.fail(tx, session, f"a message could not be delivered: {cause}")


@job(Concerns.SESSION, give_up=_give_up)
@taking_turns
def deliver(runtime: Runtime, session_id: str) -> None:
    store = runtime.store
    try:
        while sending := transact(store, lambda tx: _next(runtime, tx, session_id)):
            if not _send(runtime, sending):
                return
    except SessionGoneError:
        transact(store, lambda tx: losses.session_gone(tx, tx.get(Session, session_id)))
    except DirectoryGoneError:
        if store.get(Session, session_id).role is Role.ROUTER:
            raise  # the next try makes it again
        transact(store, lambda tx: losses.directory_gone(tx, tx.get(Session, session_id)))


def _next(runtime: Runtime, tx: Transition, session_id: str) -> _Sending | None:
    session = tx.get(Session, session_id)
    if session.retired or session.stopping or session.interrupting:
        return None
    brake.check(tx.store)
    had_ended = session.role is Role.WORKER and session.work.state.ended
    was_resting = session.role is Role.WORKER and session.work.state is not WorkerState.RUNNING
    unsent = next((batch for batch in session.batches if not batch.admitted), None)
    if unsent and tx.now < unsent.sealed_at + _SENDERS_SECONDS:
        tx.schedule(Call(Job.DELIVER, (session.id,)), at=unsent.sealed_at + _SENDERS_SECONDS, name=unsent.id)
        return None
    batch = unsent or sealing.seal(tx, session)
    if batch is None or (unsent and not sealing.may_send_again(tx, session, unsent)):
        return None
    if was_resting and session.work.worktree and not runtime.host.has_directory(session.work.worktree.path):
        raise DirectoryGoneError(404, "the worktree is gone")
    # Before the commit: with the host away nothing is sealed, and what gathers meanwhile goes as one batch.
    ready(runtime, tx, session)
    tx.await_replicas()  # a seal that was forgotten could be made again with more mail, under another ID
    return _Sending(session, batch, again=unsent is not None, restore=had_ended and runtime.options.hide_workers)


def _send(runtime: Runtime, sending: _Sending) -> bool:
    session, batch = sending.session, sending.batch
    on_host = runtime.host.session(session.id)
    # Repeating a prompt that was read would start an empty run.
    if not (sending.again and on_host.message(batch.id)):
        _withdraw_compaction(runtime, session.id)
        metadata = {"shunter": {"mail": [mail.id for mail in batch.mail]}}
        if not on_host.prompt(batch.id, render(runtime, session, batch), metadata):
            return False  # retired while this job was on its way
    transact(runtime.store, lambda tx: _admitted(tx, session.id, batch.id))
    if sending.restore:
        on_host.set_archived(False)
    return True


def _withdraw_compaction(runtime: Runtime, session_id: str) -> None:
    """One that a crash of the host has parked would be woken by this prompt, and run behind it."""
    upkeep = runtime.store.find(Upkeep, session_id)
    if upkeep and upkeep.stretch and upkeep.stretch.compaction_id:
        runtime.host.session(session_id).cancel(upkeep.stretch.compaction_id)


def _admitted(tx: Transition, session_id: str, batch_id: str) -> None:
    session = tx.get(Session, session_id)
    for batch in session.batches:
        if batch.id == batch_id and not batch.admitted:
            sealing.admit(tx, session, batch)
