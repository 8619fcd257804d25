"""Sends the waiting triggers of one thread, or of a few, toward each one's Worker or Router."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from shunter.shared.channels.github_heads import check_head
from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import addressing, direct, mailing, routers, spending, threads
from shunter.shared.opencode.errors import DirectoryGoneError
from shunter.shared.operations.dispatch import check_agent, check_model
from shunter.shared.records.aim import Aim
from shunter.shared.records.attempt import Attempt
from shunter.shared.records.mail import Mail
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.rules.directories import is_within
from shunter.shared.rules.routing import addressee
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import projects
from shunter.worker.groups import split_on_error


@dataclass(frozen=True)
class _LookedUp:
    """What the hosts say of the place, the model and the agent that one trigger names."""

    is_there: Mapping[str, bool]  # by Worker
    refusal: str | None


class _NotLookedUpError(Exception):
    def __init__(self, mail: Mail, workers: Sequence[Session]) -> None:
        self.mail, self.workers = mail, workers


def route(runtime: Runtime, *thread_ids: str) -> None:
    with split_on_error(runtime.store, Job.ROUTE, thread_ids):
        # Where a head is refused, a trigger that has come since has a job of its own.
        allowed = [thread_id for thread_id in thread_ids if check_head(runtime, thread_id)]
        looked_up: dict[str, _LookedUp] = {}
        while True:
            try:
                return transact(runtime.store, lambda tx: _route_all(tx, allowed, looked_up))
            except _NotLookedUpError as wanted:
                looked_up[wanted.mail.id] = _look_up(runtime, wanted.mail.aim or Aim(), wanted.workers)


def _route_all(tx: Transition, thread_ids: list[str], looked_up: Mapping[str, _LookedUp]) -> None:
    for thread in tx.get_all(Thread, thread_ids):
        _route(tx, thread, looked_up)


def _route(tx: Transition, thread: Thread, looked_up: Mapping[str, _LookedUp]) -> None:
    if thread.muted:  # what its stopped Workers hand back
        threads.drop_waiting(tx, thread, thread.muted)
    workers, first = tx.get_all(Session, thread.workers), next(iter(streams.waiting(tx.store, thread)), None)
    chosen = addressee(thread, workers, first)
    if chosen.worker:
        tx.enqueue(Job.DELIVER, chosen.worker.id)
    elif chosen.held or first is None:
        return
    elif chosen.refused:
        threads.refuse_waiting(tx, thread, chosen.why, first_only=True)
    elif chosen.unresolved:
        if (found := looked_up.get(first.id)) is None or found.is_there.keys() != set(thread.workers):
            raise _NotLookedUpError(first, workers)
        _resolve(tx, thread, first, found)
    elif wait := spending.over_thread_budget(tx, thread.id):
        mailing.explain_wait(tx, thread, wait, first.triggers)
    elif chosen.candidates or not direct.dispatch(tx, thread):
        tx.write("ZADD", tx.keys.waiting_threads(thread.router), "NX", tx.now, thread.id)
        tx.enqueue(Job.DELIVER, routers.session_id(tx, thread.router))


def _resolve(tx: Transition, thread: Thread, first: Mail, found: _LookedUp) -> None:
    aim, [trigger_id] = first.aim or Aim(), first.triggers
    if found.refusal:
        threads.refuse_waiting(tx, thread, found.refusal, first_only=True)
    elif aim.ticket_id:
        addressing.by_ticket(tx, thread, trigger_id, aim.ticket_id)
    else:
        addressing.by_place(tx, thread, trigger_id, aim, [worker for worker, it in found.is_there.items() if it])
    tx.enqueue(Job.ROUTE, thread.id)


def _look_up(runtime: Runtime, aim: Aim, workers: Sequence[Session]) -> _LookedUp:
    is_there = {
        worker.id: bool(aim.ticket_id) or aim.place in (None, *worker.work.places) or _is_there(runtime, aim, worker)
        for worker in workers
    }
    there = [worker for worker in workers if is_there[worker.id] and worker.made]
    try:
        if aim.model:
            check_model(runtime.at(there[-1].host) if there else runtime, aim.model)
        if (
            aim.agent and len(there) == 1
        ):  # a new Worker's is checked as it starts, where its project's agents are known
            with suppress(DirectoryGoneError):
                check_agent(runtime.at(there[0].host), str(there[0].location), aim.agent)
    except InvalidError as refusal:
        return _LookedUp(is_there, str(refusal))
    return _LookedUp(is_there, None)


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
