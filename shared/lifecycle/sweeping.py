"""Looking again at all that is unfinished on a host."""

from shunter.shared.lifecycle import routers
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Role, Session
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition

_JOB_OF_PHASE = {Phase.STARTING: Job.DISPATCH, Phase.VERIFYING: Job.VERIFY}


def sweep(tx: Transition, host: str, *, may_have_restarted: bool = False) -> None:
    """One job for each thing, so that one session's error holds up no other. What has finished costs nothing."""
    store = tx.store
    busy = store.get_all(Session, store.listed(indexes.busy_sessions(host)))
    sessions = {session.id: session for session in [*busy, *routers.sessions(store)] if session.host == host}.values()
    for session in sessions:
        if session.made and (may_have_restarted or session.role is Role.ROUTER):
            tx.enqueue(Job.EQUIP, session.id)
        if session.made or session.stopping or session.role is not Role.WORKER:
            tx.enqueue(Job.SYNC, session.id)
            tx.enqueue(Job.DELIVER, session.id)
    for attempt in store.get_all(Attempt, [s.work.attempt_id for s in sessions if s.role is Role.WORKER]):
        if attempt.phase in _JOB_OF_PHASE:
            tx.enqueue(_JOB_OF_PHASE[attempt.phase], attempt.session_id)
    tx.enqueue(Job.ADMIT)
    tx.enqueue(Job.UNPARK, host)
