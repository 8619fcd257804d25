"""Reads what is new in a session's transcript, acts on it, and puts right what should not be."""

from shunter.shared.lifecycle import losses, mailing, reports, sealing, turns
from shunter.shared.opencode.client import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Cursor, Role, Run, Session, WorkerState
from shunter.shared.records.transcript import Ending, Fault, FaultKind, ModelStep
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Call, Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.halting import halt
from shunter.worker.job import job
from shunter.worker.sight import Sight, look

MOST_RESUMES = 3
# A run seems cut off for an instant as it starts, and a restarted service resumes its own within this time.
_CUT_OFF_SECONDS = 1.5
_LOOK_AGAIN_SECONDS = 0.3


@job()
def sync(runtime: Runtime, session_id: str) -> None:
    try:
        session = transact(runtime.store, lambda tx: _sync(runtime, tx, session_id))
        if session.made and not session.gone and not session.busy:
            _tidy(runtime, session)
    except SessionGoneError as error:
        if error.session_id != session_id:
            raise  # a subagent's, which the next try will not find
        transact(runtime.store, lambda tx: losses.session_gone(tx, tx.get(Session, session_id)))


def _sync(runtime: Runtime, tx: Transition, session_id: str) -> Session:
    """The host is asked inside the transition, so a look that another job has overtaken never commits."""
    session = tx.get(Session, session_id)
    if session.gone or not session.made:
        if session.stopping:
            losses.stopped(tx, session)
        return session
    was_halted = session.stopping
    if was_halted:
        halt(runtime, tx, session)
    sight = look(runtime.host, session)
    untold = _record(tx, session, sight)

    if not sight.running and not session.retired:
        _notice_cut_off(tx, session)
    run = session.run
    over = run.open and run.ending is not None and not run.resuming
    over = over and (run.refused or session.retired or not (session.batches or _more_to_come(sight)))
    if session.role is Role.WORKER:
        reports.write_back(tx, session, untold, run_is_over=over)
    elif over:
        answer = runtime.host.session(session.id).message(run.answer_id) if run.answer_id and session.turn else None
        turns.finish(tx, session, answer.text if isinstance(answer, ModelStep) else "")
    if over:
        session.run = Run()
    _put_right(tx, session, sight, was_halted=was_halted)
    return session


def _more_to_come(sight: Sight) -> bool:
    return sight.working_in_background and sight.run.ending is Ending.SUCCEEDED


def _record(tx: Transition, session: Session, sight: Sight) -> list[reports.Untold]:
    untold = []
    for message in sight.messages:
        if batch := next((batch for batch in session.batches if batch.id == message.id), None):
            sealing.read(tx, session, batch)
        elif isinstance(message, ModelStep) and message.is_answer and session.role is Role.WORKER:
            untold.append(reports.record(tx, session, message))
    session.run = sight.run
    if sight.messages:
        session.cursor = Cursor(message_id=sight.messages[-1].id, at=sight.messages[-1].at)
        mailing.cancel_timers(tx, session.id)
    return [report for report in untold if report]


def _notice_cut_off(tx: Transition, session: Session) -> None:
    """A run with no end, in a session that is not running, was cut off by a restart of the host."""
    run = session.run
    if not run.open or run.ending or run.resuming or session.batches:
        return
    run.cut_off_at = run.cut_off_at or tx.now
    if tx.now < run.cut_off_at + _CUT_OFF_SECONDS:
        tx.schedule(Call(Job.SYNC, (session.id,)), at=run.cut_off_at + _CUT_OFF_SECONDS)
    elif run.answer_id:
        run.ending = Ending.SUCCEEDED
    elif run.resumes == MOST_RESUMES:
        cause = f"the host cut the run off {MOST_RESUMES + 1} times in a row"
        run.ending, run.fault = Ending.FAILED, Fault(kind=FaultKind.PERMANENT, message=cause)
    elif session.role is Role.WORKER and session.work.state is not WorkerState.RUNNING:
        run.ending = Ending.INTERRUPTED  # a person's run is theirs to resume
    else:
        run.resuming, run.resumes = True, run.resumes + 1
        mailing.to_session(tx, session, mailing.compose(MailKind.RESUME))


def _put_right(tx: Transition, session: Session, sight: Sight, *, was_halted: bool) -> None:
    if sight.running:
        session.run.cut_off_at = None
        if was_halted:
            tx.schedule(Call(Job.SYNC, (session.id,)), at=tx.now + _LOOK_AGAIN_SECONDS)
        elif session.retired and session.run.open and session.run.typed_id is None:
            session.stopping = True
            tx.enqueue(Job.SYNC, session.id)
    elif was_halted:
        losses.stopped(tx, session)
    elif any(batch.admitted for batch in session.batches):
        # An interrupt or a crash parks what is in the inbox, and only sending it again wakes it.
        for batch in session.batches:
            batch.admitted = False
        tx.enqueue(Job.DELIVER, session.id)


def _tidy(runtime: Runtime, session: Session) -> None:
    if session.role is Role.ROUTER:
        routers.show_status(runtime, session)
        return
    on_host = runtime.host.session(session.id)
    hidden = runtime.options.hide_workers and session.work.state.ended
    if on_host.info().archived != hidden:
        on_host.set_archived(hidden)
