"""Reads what is new in a session's transcript, acts on it, and puts right what should not be."""

from shunter.shared.lifecycle import (
    asks,
    lockouts,
    losses,
    mailing,
    reports,
    reviewing,
    sealing,
    spending,
    turns,
    vigil,
)
from shunter.shared.opencode import asking
from shunter.shared.opencode.client import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.ask import Ask
from shunter.shared.records.session import Cursor, Role, Run, Session
from shunter.shared.records.transcript import Ending, ModelStep
from shunter.shared.rules import loops
from shunter.shared.rules.verdicts import Signs
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Call, Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.upkeep import timers
from shunter.worker import halting
from shunter.worker.job import Concerns, job
from shunter.worker.sight import Sight, look
from shunter.worker.twins import taking_turns

_LOOK_AGAIN_SECONDS = 0.3


def _give_up(tx: Transition, cause: str, session_id: str) -> None:
    """A session that cannot be read cannot be watched or budgeted, so it must not go on."""
    session = tx.get(Session, session_id)
    if session.busy and not session.retired:
        losses.fail(tx, session, f"its transcript could not be read: {cause}")
        if session.role is Role.ROUTER:
            turns.lose(tx, session, cause)
            session.stopping = True


@job(Concerns.SESSION, give_up=_give_up)
@taking_turns
def sync(runtime: Runtime, session_id: str) -> None:
    try:
        session, answers = transact(runtime.store, lambda tx: _sync(runtime, tx, session_id))
        if session.stopping or session.interrupting:
            # At once, since each step costs money. One job at a time, or a slow one would interrupt the next run.
            with halting.alone(runtime, session_id):
                session, answers = transact(runtime.store, lambda tx: _sync(runtime, tx, session_id, may_stop=True))
        if session.made and not session.gone:
            _act_on_host(runtime, session, answers)
    except SessionGoneError as error:
        if error.session_id != session_id:
            raise  # a subagent's, which the next try will not find
        transact(runtime.store, lambda tx: losses.session_gone(tx, tx.get(Session, session_id)))


def _sync(runtime: Runtime, tx: Transition, session_id: str, *, may_stop: bool = False) -> tuple[Session, list[Ask]]:
    """The host is asked inside the transition, so a look that another job has overtaken never commits."""
    session = tx.get(Session, session_id)
    was_stopped = session.stopping or session.interrupting
    if was_stopped and not may_stop:
        return session, []
    if session.stopping and session.role is Role.WORKER and (session.made or session.work.project_directory):
        runtime.host.shell.kill_commands_of(session.id)
    timers.look_soon(tx, session.host, session_id, tx.options.idle)
    if session.gone or not session.made:
        if session.stopping:
            losses.stopped(tx, session)
        return session, []
    if session.stopping:
        halting.halt(runtime, tx, session)
    elif session.interrupting:
        halting.interrupt(runtime, session)
    sight = look(runtime.host, session)

    untold = _record(tx, session, sight)
    at_work = session.role is Role.WORKER and not session.work.state.ended
    if at_work and sight.found_hidden and tx.options.hide_workers:
        runtime.host.session(session_id).set_archived(False)
    answers = asks.reconcile(tx, session, sight.asks) if at_work and not was_stopped else []
    if not sight.running and not was_stopped and not session.retired:
        losses.notice_cut_off(tx, session)
    _conclude(runtime, tx, session, untold, over=not was_stopped and _is_over(session, sight))
    if was_stopped:
        _confirm_stopped(tx, session, sight)
    else:
        _watch(tx, session, sight)
    if not sight.running:
        sealing.wake_parked(tx, session)
    return session, answers


def _record(tx: Transition, session: Session, sight: Sight) -> list[reports.Untold]:
    untold = []
    for message in sight.messages:
        if batch := next((batch for batch in session.batches if batch.id == message.id), None):
            sealing.read(tx, session, batch)
        elif isinstance(message, ModelStep):
            session.provider = message.model.partition("/")[0]
            if message.finished and not message.failed:
                lockouts.answered(tx, session)
            if message.is_answer and session.role is Role.WORKER:
                untold.append(reports.record(tx, session, message))
    session.run, session.has_subagents = sight.run, sight.has_subagents
    session.watch.steps = loops.with_steps(session.watch.steps, sight.messages)
    spending.count(tx, session, sight.totals)
    if sight.messages:
        session.cursor = Cursor(message_id=sight.messages[-1].id, at=sight.messages[-1].at)
        mailing.cancel_timers(tx, session.id)
    if sight.running:
        session.run.cut_off_at = None
    return [report for report in untold if report]


def _is_over(session: Session, sight: Sight) -> bool:
    """Its run has ended, and neither unread mail nor work in the background will start another."""
    run = session.run
    if not run.open or run.ending is None or run.resuming:
        return False
    more_to_come = session.batches or (sight.working_in_background and run.ending is Ending.SUCCEEDED)
    return run.refused or session.retired or not more_to_come


def _conclude(runtime: Runtime, tx: Transition, session: Session, untold: list[reports.Untold], *, over: bool) -> None:
    if session.role is Role.WORKER:
        reports.write_back(tx, session, untold, run_is_over=over)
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


def _watch(tx: Transition, session: Session, sight: Sight) -> None:
    if not (session.run.open or session.batches):
        vigil.rest(tx, session)
        return
    steps = sight.steps_in_hand
    signs = Signs(
        asking=bool(sight.asks),
        retrying=next((step.retrying for step in steps if step.retrying), None),
        cut_off=session.run.cut_off_at is not None,
        in_background=sight.working_in_background,
        running_calls=[call for step in steps for call in step.calls if call.running],
    )
    vigil.keep(tx, session, sight.fingerprint, signs)
    if sight.running or sight.working_in_background:
        vigil.stop_if_unwanted(tx, session)
    if session.stopping or session.interrupting:
        tx.enqueue(Job.SYNC, session.id)


def _confirm_stopped(tx: Transition, session: Session, sight: Sight) -> None:
    if sight.running:
        tx.schedule(Call(Job.SYNC, (session.id,)), at=tx.now + _LOOK_AGAIN_SECONDS)
    elif session.stopping:
        losses.stopped(tx, session)
    else:
        session.interrupting, session.run = False, Run()
        asks.drop_all(tx, session)
        vigil.rest(tx, session)
        tx.enqueue(Job.DELIVER, session.id)


def _act_on_host(runtime: Runtime, session: Session, answers: list[Ask]) -> None:
    on_host = runtime.host.session(session.id)
    for ask in answers:
        if ask.answer:
            asking.answer(runtime.host.client, ask.asked, ask.answer)
    if session.busy:
        return
    if session.role is Role.ROUTER and not session.retired:
        routers.show_status(runtime, session)
        return
    hidden = runtime.options.hide_workers and (session.work.state.ended if session.worker_part else session.retired)
    if on_host.info().archived != hidden:
        on_host.set_archived(hidden)
