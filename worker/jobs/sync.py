"""Reads what is new in a session's transcript, acts on it, and puts right what should not be."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis.exceptions import LockError

from shunter.shared import ids, watchdog
from shunter.shared.errors import RetryAt
from shunter.shared.idle import timers
from shunter.shared.lifecycle import (
    asks,
    mailing,
    provider_breaker,
    recovery,
    reports,
    reviewing,
    sealing,
    spending,
    turns,
)
from shunter.shared.opencode import interrupt
from shunter.shared.opencode.errors import SessionGoneError
from shunter.shared.opencode.session import HostSession
from shunter.shared.opencode.snapshot import SessionSnapshot, read_session
from shunter.shared.operations import routers
from shunter.shared.records.ask import Ask
from shunter.shared.records.installation import ONLY, Installation
from shunter.shared.records.session import Cursor, Role, Run, Session
from shunter.shared.records.transcript import Ending, ModelStep
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition, transact
from shunter.shared.watchdog import loops
from shunter.shared.watchdog.verdicts import Symptoms
from shunter.shared.workspace import host_files
from shunter.worker.serializing import serialize_per_session

_LOOK_AGAIN_SECONDS = 0.3

_STOP_LOCK_SECONDS = 5


def give_up(tx: Transition, cause: str, session_id: str) -> None:
    """A session that cannot be read cannot be watched or budgeted, so it must not go on."""
    session = tx.get(Session, session_id)
    if session.busy and not session.retired:
        recovery.fail(tx, session, f"its transcript could not be read: {cause}")
        if session.role is Role.ROUTER:
            turns.replace_router(tx, session, cause)
            session.stopping = True


@serialize_per_session
def sync(runtime: Runtime, session_id: str) -> None:
    try:
        session, answers = transact(runtime.store, lambda tx: _sync(runtime, tx, session_id))
        if session.stopping or session.interrupting:
            # At once, since each step costs money. One job at a time, or a slow one would interrupt the next run.
            with _stop_lock(runtime, session_id):
                session, answers = transact(runtime.store, lambda tx: _sync(runtime, tx, session_id, may_stop=True))
        if session.made and not session.gone:
            _act_on_host(runtime, session, answers)
    except SessionGoneError as error:
        if error.session_id != session_id:
            raise  # a subagent's, which the next try will not find
        transact(runtime.store, lambda tx: recovery.session_gone(tx, tx.get(Session, session_id)))


def _sync(runtime: Runtime, tx: Transition, session_id: str, *, may_stop: bool = False) -> tuple[Session, list[Ask]]:
    """The host is asked inside the transition, so a look that another job has overtaken never commits."""
    session = tx.get(Session, session_id)
    was_stopped = session.stopping or session.interrupting
    if was_stopped and not may_stop:
        return session, []
    if session.stopping and session.role is Role.WORKER and (session.made or session.work.project_directory):
        runtime.shell.kill_all_of(session.id)
    timers.plan_soon(tx, session.host, session_id, tx.options.idle)
    if session.gone or not session.made:
        if session.stopping:
            recovery.stopped(tx, session)
        return session, []
    if session.stopping:
        interrupt.stop_session(runtime.host, session, _sink(runtime) if session.batches else None)
    elif session.interrupting:
        interrupt.interrupt_run(runtime.host, session)
    snapshot = read_session(runtime.host, session)

    unposted = _record(tx, session, snapshot)
    at_work = session.role is Role.WORKER and not session.work.state.ended
    if at_work and snapshot.found_hidden and tx.options.hide_workers:
        runtime.host.session(session_id).set_archived(False)
    answers = asks.reconcile(tx, session, snapshot.asks) if at_work and not was_stopped else []
    if not snapshot.running and not was_stopped and not session.retired:
        recovery.resume_if_cut_off(tx, session)
    _conclude(runtime, tx, session, unposted, over=not was_stopped and _is_over(session, snapshot))
    if was_stopped:
        _confirm_stopped(tx, session, snapshot)
    else:
        _watch(tx, session, snapshot)
    if not snapshot.running:
        sealing.wake_parked(tx, session)
    return session, answers


def _record(tx: Transition, session: Session, snapshot: SessionSnapshot) -> list[reports.UnpostedReport]:
    unposted = []
    for message in snapshot.messages:
        if batch := next((batch for batch in session.batches if batch.id == message.id), None):
            sealing.read(tx, session, batch)
        elif isinstance(message, ModelStep):
            session.provider = message.model.partition("/")[0]
            if message.finished and not message.failed:
                provider_breaker.answered(tx, session)
            if message.is_answer and session.role is Role.WORKER:
                unposted.append(reports.record(tx, session, message))
    session.run, session.has_subagents = snapshot.run, snapshot.has_subagents
    session.watch.steps = loops.with_steps(session.watch.steps, snapshot.messages)
    spending.count(tx, session, snapshot.totals)
    if snapshot.messages:
        session.cursor = Cursor(message_id=snapshot.messages[-1].id, at=snapshot.messages[-1].at)
        mailing.cancel_timers(tx, session.id)
    if snapshot.running:
        session.run.cut_off_at = None
    return [report for report in unposted if report]


def _is_over(session: Session, snapshot: SessionSnapshot) -> bool:
    """Its run has ended, and neither unread mail nor work in the background will start another."""
    run = session.run
    if not run.open or run.ending is None or run.resuming:
        return False
    more_to_come = session.batches or (snapshot.working_in_background and run.ending is Ending.SUCCEEDED)
    return run.refused or session.retired or not more_to_come


def _conclude(
    runtime: Runtime, tx: Transition, session: Session, unposted: list[reports.UnpostedReport], *, over: bool
) -> None:
    if session.role is Role.WORKER:
        reports.write_back(tx, session, unposted, run_is_over=over)
    elif over:
        run = session.run
        answer = runtime.host.session(session.id).message(run.answer_id) if run.answer_id else None
        words = answer.text if isinstance(answer, ModelStep) else ""
        if session.role is Role.ROUTER:
            turns.finish(tx, session, words)
        else:
            reviewing.finish(tx, session, words)
    if over:
        session.run = Run()


def _watch(tx: Transition, session: Session, snapshot: SessionSnapshot) -> None:
    if not (session.run.open or session.batches):
        watchdog.reset(tx, session)
        return
    steps = snapshot.steps_in_hand
    symptoms = Symptoms(
        asking=bool(snapshot.asks),
        retrying=next((step.retrying for step in steps if step.retrying), None),
        cut_off=session.run.cut_off_at is not None,
        in_background=snapshot.working_in_background,
        running_calls=[call for step in steps for call in step.calls if call.running],
    )
    watchdog.enforce(tx, session, snapshot.fingerprint, symptoms)
    if snapshot.running or snapshot.working_in_background:
        watchdog.stop_if_unwanted(tx, session)
    if session.stopping or session.interrupting:
        tx.enqueue(Job.SYNC, session.id)


def _confirm_stopped(tx: Transition, session: Session, snapshot: SessionSnapshot) -> None:
    if snapshot.running:
        tx.schedule(JobCall(Job.SYNC, (session.id,)), at=tx.now + _LOOK_AGAIN_SECONDS)
    elif session.stopping:
        recovery.stopped(tx, session)
    else:
        session.interrupting, session.run = False, Run()
        asks.drop_all(tx, session)
        watchdog.reset(tx, session)
        tx.enqueue(Job.DELIVER, session.id)


def _act_on_host(runtime: Runtime, session: Session, answers: list[Ask]) -> None:
    on_host = runtime.host.session(session.id)
    for ask in answers:
        if ask.answer:
            runtime.host.session(ask.asked.session_id).answer(ask.asked, ask.answer)
    if session.busy:
        return
    if session.role is Role.ROUTER and not session.retired:
        routers.show_status(runtime, session)
        return
    hidden = runtime.options.hide_workers and (session.work.state.ended if session.worker_part else session.retired)
    if on_host.info().archived != hidden:
        on_host.set_archived(hidden)


@contextmanager
def _stop_lock(runtime: Runtime, session_id: str) -> Iterator[None]:
    lock = runtime.store.redis.lock(
        runtime.store.keys.stop_lock(session_id), timeout=_STOP_LOCK_SECONDS, blocking=False
    )
    if not lock.acquire():
        raise RetryAt(math.floor(runtime.store.now()) + 1)
    try:
        yield
    finally:
        with suppress(LockError):  # it ran out
            lock.release()


def _sink(runtime: Runtime) -> HostSession:
    seed = runtime.store.get(Installation, ONLY).seed
    directory = host_files.state_directory(runtime.shell, f"retired/{seed[:8]}")
    return interrupt.open_sink(runtime.host, ids.session(seed, "retired"), directory)
