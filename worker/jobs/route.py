"""Sends the waiting triggers of one thread, or of a few, toward each one's Worker or Router."""

from collections.abc import Mapping
from contextlib import suppress

from shunter.shared.channels.github_heads import check_head
from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import addressing, direct, routers, sealing, threads
from shunter.shared.records.aim import Aim
from shunter.shared.records.attempt import Attempt
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.rules.directories import is_within
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import projects
from shunter.worker.groups import split_on_error


class _UnknownPlaceError(Exception):
    def __init__(self, aim: Aim, worker: Session) -> None:
        self.aim, self.worker = aim, worker


def route(runtime: Runtime, *thread_ids: str) -> None:
    with split_on_error(runtime.store, Job.ROUTE, thread_ids):
        # Where a head is refused, a trigger that has come since has a job of its own.
        allowed = [thread_id for thread_id in thread_ids if check_head(runtime, thread_id)]
        is_there: dict[tuple[str | None, str], bool] = {}
        while True:
            try:
                return transact(runtime.store, lambda tx: _route_all(tx, allowed, is_there))
            except _UnknownPlaceError as unknown:
                is_there[unknown.aim.place, unknown.worker.id] = _is_there(runtime, unknown.aim, unknown.worker)


def _route_all(tx: Transition, thread_ids: list[str], is_there: Mapping[tuple[str | None, str], bool]) -> None:
    for thread in tx.get_all(Thread, thread_ids):
        _route(tx, thread, is_there)


def _route(tx: Transition, thread: Thread, is_there: Mapping[tuple[str | None, str], bool]) -> None:
    if thread.muted:  # what its stopped Workers hand back
        threads.drop_waiting(tx, thread, thread.muted)
    chosen, waiting = sealing.addressee_of(tx, thread), streams.waiting(tx.store, thread)
    if chosen.worker:
        tx.enqueue(Job.DELIVER, chosen.worker.id)
    elif chosen.held or not waiting:
        return
    elif chosen.refused:
        threads.refuse_waiting(tx, thread, chosen.why, first_only=True)
    elif chosen.unresolved:
        _resolve(tx, thread, waiting[0].triggers[0], waiting[0].aim or Aim(), is_there)
        tx.enqueue(Job.ROUTE, thread.id)
    elif chosen.has_candidates or not direct.dispatch(tx, thread):
        tx.write("ZADD", tx.keys.waiting_threads(thread.router), "NX", tx.now, thread.id)
        tx.enqueue(Job.DELIVER, routers.session_id(tx, thread.router))


def _resolve(
    tx: Transition, thread: Thread, trigger_id: str, aim: Aim, is_there: Mapping[tuple[str | None, str], bool]
) -> None:
    if aim.ticket_id:
        addressing.by_ticket(tx, thread, trigger_id, aim.ticket_id)
        return
    unknown = [worker for worker in tx.get_all(Session, thread.workers) if aim.place not in worker.work.places]
    for worker in unknown:
        if (aim.place, worker.id) not in is_there:
            raise _UnknownPlaceError(aim, worker)
    addressing.by_place(tx, thread, trigger_id, aim, [w.id for w in unknown if is_there[aim.place, w.id]])


def _is_there(runtime: Runtime, aim: Aim, worker: Session) -> bool:
    """Asks the Worker's host. A sender who stands in no repository and no project has named no place."""
    runtime, project = runtime.at(worker.host), runtime.options.projects.get(aim.project or "")
    with suppress(InvalidError):  # it is not on the host
        its_own, its_top = projects.locate(runtime, runtime.store.get(Attempt, worker.work.attempt_id).directory)
        named, top = projects.locate(runtime, project.directory if project else str(aim.directory))
        if aim.project:
            return project is not None and is_within(its_own, [named])
        return top in (None, its_top)
    return not aim.project
