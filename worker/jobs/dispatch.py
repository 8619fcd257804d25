"""Starts a Worker that has been admitted: its worktree, the project's set-up, then its session."""

from shunter.shared import prompts
from shunter.shared.channels import conversations
from shunter.shared.channels.trust import check_worker
from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import attempts, mailing, phases, recovery, slots, subtasks, threads
from shunter.shared.opencode.host import MCP_NAME
from shunter.shared.operations.dispatch import check_agent
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact, until_fresh
from shunter.shared.workspace import worktrees


def give_up(tx: Transition, cause: str, session_id: str) -> None:
    if worker := _starting(tx, session_id):
        recovery.dispatch_failed(tx, worker, cause)


def dispatch(runtime: Runtime, session_id: str) -> None:
    try:
        if until_fresh(lambda: _choose_place(runtime, session_id)):
            until_fresh(lambda: _start(runtime, session_id))
    except InvalidError as error:
        cause = str(error)
        transact(runtime.store, lambda tx: give_up(tx, cause, session_id))


def _starting(tx: Transition, session_id: str) -> Session | None:
    worker = tx.get(Session, session_id)
    return worker if attempts.of(tx, worker).phase is Phase.STARTING else None


def _load(runtime: Runtime, session_id: str) -> tuple[Session, Attempt, Ticket] | None:
    """Loads a Worker that is to start now, and on this host."""

    def load(tx: Transition) -> tuple[Session, Attempt, Ticket] | None:
        worker = _starting(tx, session_id)
        if worker is None or worker.host != runtime.host_name or threads.cancel_if_stopped(tx, worker):
            return None
        return worker, attempts.of(tx, worker), attempts.ticket_of(tx, worker)

    return transact(runtime.store, load)


def _choose_place(runtime: Runtime, session_id: str) -> bool:
    """Settles where the Worker works. False if it is not to start now, as when another is editing there."""
    if (loaded := _load(runtime, session_id)) is None:
        return False
    worker, attempt, ticket = loaded
    if worker.work.worktree or attempt.in_place:
        return True
    check_worker(runtime, worker.work.thread_id)
    place = worktrees.find_place(runtime, attempt.directory, ticket)

    def record(tx: Transition) -> bool:
        placed, its_attempt = tx.as_loaded(worker), tx.as_loaded(attempt)
        its_attempt.directory, placed.directory = place.real_directory, place.directory
        placed.work.project, placed.work.project_directory = place.project, place.project_directory
        placed.work.worktree = place.worktree
        return place.worktree is not None or slots.claim_directory(tx, its_attempt)

    return transact(runtime.store, record)


def _start(runtime: Runtime, session_id: str) -> None:
    if (loaded := _load(runtime, session_id)) is None:
        return
    worker, attempt, ticket = loaded
    change = None
    if worker.work.worktree:
        start_ref = conversations.start_ref(runtime.store, ticket.thread_id)
        worker.work.worktree, change = worktrees.make(runtime, worker, worker.work.worktree, ticket, start_ref)
    if not worker.made:
        _make_session(runtime, worker)
    _instruct(runtime, worker)  # again for a worktree that was made again, since its branch may be another

    def record(tx: Transition) -> None:
        started = tx.as_loaded(worker)
        started.work.worktree = worker.work.worktree
        if change:
            tx.get(Ticket, ticket.id).change = change
        for part in [] if started.made else tx.store.get_all(Ticket, ticket.after):
            mailing.to_session(tx, started, subtasks.finished_part(part))
        started.mark_made()
        phases.move(tx, tx.as_loaded(attempt), Phase.RUNNING)
        tx.enqueue(Job.DELIVER, started.id)

    transact(runtime.store, record)


def _make_session(runtime: Runtime, worker: Session) -> None:
    directory, on_host = str(worker.directory), runtime.host.session(worker.id)
    if worker.agent:
        check_agent(runtime, directory, worker.agent)
    tools = {f"{MCP_NAME}_*": False}
    on_host.create(
        title=worker.title, directory=directory, role=worker.role, tools=tools, agent=worker.agent, model=worker.model
    )


def _instruct(runtime: Runtime, worker: Session) -> None:
    """Its standing rules, which unlike its brief outlive a compaction."""
    directory, options = worker.directory, runtime.options
    checks, worktree = options.checks_of(worker.work.project), worker.work.worktree
    rules = prompts.render("worker", directory=directory, worktree=worktree, checks=checks, extra=options.worker.prompt)
    runtime.host.session(worker.id).instruct("shunter", rules)
