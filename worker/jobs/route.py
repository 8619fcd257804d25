"""Sends a thread's waiting triggers toward its Worker or its Router."""

from shunter.shared.config.sources import channels_in
from shunter.shared.errors import SetupError
from shunter.shared.lifecycle import alerts, conversations, direct, mailing, routers, sealing
from shunter.shared.operations import clearance
from shunter.shared.records.thread import Thread
from shunter.shared.rules import addresses
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job
from shunter.worker.jobs.deliver import deliver
from shunter.worker.pull_requests import check_head


@job()
def route(runtime: Runtime, thread_id: str) -> None:
    name = addresses.source_and_place(thread_id)[0]
    if name in channels_in(runtime.options.sources) and not _is_cleared(runtime, name, thread_id):
        return  # the watchdog routes it again
    if worker_id := transact(runtime.store, lambda tx: _worker_or_line_up(tx, thread_id)):
        deliver(worker_id)  # here and now: a follow-up should not wait for a second job


def _is_cleared(runtime: Runtime, name: str, thread_id: str) -> bool:
    cause = f"clearance-{name}"
    try:
        clearance.check_host(runtime, name)
    except SetupError as error:
        text = str(error)
        transact(runtime.store, lambda tx: _hold(tx, tx.get(Thread, thread_id), cause, text))
        return False
    transact(runtime.store, lambda tx: alerts.clear(tx, cause))
    check_head(runtime, name, thread_id)
    return True


def _hold(tx: Transition, thread: Thread, cause: str, text: str) -> None:
    """The text names the operator's files, so it is not for the channel's readers."""
    alerts.sound(tx, cause, text)
    waiting = [mail.triggers[0] for mail in streams.waiting_triggers(tx.store, thread).values()]
    mailing.tell_of_hold_up(tx, thread, "Shunter's operator has something to mend; see `shunter status`", waiting)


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
