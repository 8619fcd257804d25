"""Sends the waiting triggers of one thread, or of a few, toward each one's Worker or Router."""

from shunter.shared.channels.github_heads import check_head
from shunter.shared.lifecycle import direct, routers, sealing, threads
from shunter.shared.records.thread import Thread
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.groups import split_on_error


def route(runtime: Runtime, *thread_ids: str) -> None:
    with split_on_error(runtime.store, Job.ROUTE, thread_ids):
        # Where a head is refused, a trigger that has come since has a job of its own.
        allowed = [thread_id for thread_id in thread_ids if check_head(runtime, thread_id)]
        transact(runtime.store, lambda tx: _route_all(tx, allowed))


def _route_all(tx: Transition, thread_ids: list[str]) -> None:
    for thread in tx.get_all(Thread, thread_ids):
        _route(tx, thread)


def _route(tx: Transition, thread: Thread) -> None:
    if thread.muted:  # what its stopped Workers hand back
        threads.drop_waiting(tx, thread, thread.muted)
    chosen = sealing.addressee_of(tx, thread)
    if chosen.worker:
        tx.enqueue(Job.DELIVER, chosen.worker.id)
    elif chosen.held or not (thread.returned or streams.waiting_triggers(tx.store, thread)):
        return
    elif thread.workers or not direct.dispatch(tx, thread):
        tx.write("ZADD", tx.keys.waiting_threads(thread.router), "NX", tx.now, thread.id)
        tx.enqueue(Job.DELIVER, routers.session_id(tx, thread.router))
