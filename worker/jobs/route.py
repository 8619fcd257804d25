"""Sends a thread's waiting triggers toward its Worker or its Router."""

from shunter.shared.lifecycle import conversations, direct, routers, sealing
from shunter.shared.records.thread import Thread
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job
from shunter.worker.jobs.deliver import deliver
from shunter.worker.pull_requests import check_head


@job()
def route(runtime: Runtime, thread_id: str) -> None:
    if not check_head(runtime, thread_id):
        return  # a trigger that has come since has a job of its own
    if worker_id := transact(runtime.store, lambda tx: _worker_or_line_up(tx, thread_id)):
        deliver(worker_id)  # here and now: a follow-up should not wait for a second job


def _worker_or_line_up(tx: Transition, thread_id: str) -> str | None:
    thread = tx.get(Thread, thread_id)
    if thread.muted:  # what its stopped Workers hand back
        conversations.drop_waiting(tx, thread, thread.muted)
    chosen = sealing.addressee_of(tx, thread)
    if chosen.worker:
        return chosen.worker.id
    if chosen.held or not (thread.returned or streams.waiting_triggers(tx.store, thread)):
        return None
    if thread.workers or not direct.dispatch(tx, thread):
        tx.write("ZADD", tx.keys.waiting_threads(thread.router), "NX", tx.now, thread.id)
        tx.enqueue(Job.DELIVER, routers.session_id(tx, thread.router))
    return None
