"""Looks at everything unfinished, since events were missed or the host has restarted."""

from shunter.shared.lifecycle import alerts
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.router import Router
from shunter.shared.records.session import Role, Session
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job

_OLDEST_PENDING = 1000
_JOB_OF_PHASE = {Phase.STARTING: Job.DISPATCH, Phase.VERIFYING: Job.VERIFY}


@job()
def catch_up(runtime: Runtime) -> None:
    runtime.host.version()
    transact(runtime.store, lambda tx: sweep(tx, host_may_have_restarted=True))


def sweep(tx: Transition, *, host_may_have_restarted: bool = False) -> None:
    """One job for each thing, so that one session's error holds up no other. What has finished costs nothing."""
    store = tx.store
    routers = store.get_all(Router, store.listed(indexes.ROUTERS))
    session_ids = {*store.listed(indexes.BUSY_SESSIONS), *(router.session_id for router in routers)}
    if host_may_have_restarted:
        tx.write("SET", tx.keys.host_connected, tx.now)
    sessions = store.get_all(Session, session_ids)
    for session in sessions:
        if session.made and (host_may_have_restarted or session.role is Role.ROUTER):
            tx.enqueue(Job.EQUIP, session.id)
        tx.enqueue(Job.SYNC, session.id)
        tx.enqueue(Job.DELIVER, session.id)
    workers = [session for session in sessions if session.role is Role.WORKER]
    for attempt in store.get_all(Attempt, [worker.work.attempt_id for worker in workers]):
        if attempt.phase in _JOB_OF_PHASE:
            tx.enqueue(_JOB_OF_PHASE[attempt.phase], attempt.session_id)
    for router in routers:
        for thread_id in streams.pending_threads(store, router.id, _OLDEST_PENDING):
            tx.enqueue(Job.ROUTE, thread_id)
    alerts.clear(tx, alerts.HOST)
    tx.enqueue(Job.ADMIT)
    tx.enqueue(Job.UNPARK)
