"""Starts a Worker that has been admitted: its worktree, the project's set-up, then its session."""

from pathlib import PurePosixPath

from shunter.shared import prompts
from shunter.shared.channels import conversations
from shunter.shared.channels.trust import check_worker
from shunter.shared.errors import InvalidError, RetryAt
from shunter.shared.lifecycle import attempts, mailing, recovery, slots, subtasks, threads
from shunter.shared.lifecycle.installation import installation
from shunter.shared.opencode.host import MCP_NAME
from shunter.shared.operations.dispatch import check_agent
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Change, Worktree
from shunter.shared.rules.directories import is_within
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import git, host_files
from shunter.shared.workspace.commands import run_configured, run_git


def give_up(tx: Transition, cause: str, session_id: str) -> None:
    if worker := _starting(tx, session_id):
        recovery.dispatch_failed(tx, worker, cause)


def dispatch(runtime: Runtime, session_id: str) -> None:
    try:
        if transact(runtime.store, lambda tx: _choose_place(runtime, tx, session_id)):
            transact(runtime.store, lambda tx: _start(runtime, tx, session_id))
    except InvalidError as error:
        cause = str(error)
        transact(runtime.store, lambda tx: give_up(tx, cause, session_id))


def _starting(tx: Transition, session_id: str) -> Session | None:
    worker = tx.get(Session, session_id)
    return worker if tx.get(Attempt, worker.work.attempt_id).phase is Phase.STARTING else None


def _choose_place(runtime: Runtime, tx: Transition, session_id: str) -> bool:
    """False if the Worker is not to start now, as when another is editing the directory that it must edit."""
    if (worker := _starting(tx, session_id)) is None or worker.host != runtime.host_name:
        return False
    if threads.cancel_if_stopped(tx, worker):
        return False
    work, attempt, shell = worker.work, tx.get(Attempt, worker.work.attempt_id), runtime.shell
    if work.worktree or attempt.in_place:
        return True
    check_worker(runtime, work.thread_id)
    projects = {name: project.directory for name, project in runtime.options.projects.items()}
    real = host_files.real_directories(shell, [attempt.directory, *projects.values()])
    if attempt.directory not in real:  # the host would accept it, and fail only on a prompt
        raise InvalidError(f"the host has no directory {attempt.directory!r}")
    directory = attempt.directory = worker.directory = real[attempt.directory]
    around = {
        real[path]: name for name, path in projects.items() if path in real and is_within(directory, [real[path]])
    }
    work.project_directory = max(around, key=len, default=directory)
    work.project = around.get(work.project_directory)

    ticket = attempts.ticket_of(tx, worker)
    isolated = runtime.options.work_options(work.project).isolation == "worktree" and not ticket.in_place
    repositories = git.answers(shell.run(git.script("survey"), directory), "repository") if isolated else []
    if not repositories:
        return slots.claim_directory(tx, attempt)
    name = git.worktree_name(ticket.title, ticket.id, len(ticket.attempts))
    path = f"{host_files.state_directory(shell, f'worktrees/{installation(tx).seed[:8]}')}/{name}"
    work.worktree = Worktree(repository=repositories[0], path=path, branch=f"shunter/{name}")
    worker.directory = _in_worktree(work.worktree, directory)
    work.project_directory = _in_worktree(work.worktree, work.project_directory)
    return True


def _in_worktree(worktree: Worktree, directory: str) -> str:
    if not is_within(directory, [worktree.repository]):
        return worktree.path
    return str(worktree.path / PurePosixPath(directory).relative_to(worktree.repository))


def _start(runtime: Runtime, tx: Transition, session_id: str) -> None:
    if (worker := _starting(tx, session_id)) is None or worker.host != runtime.host_name:
        return
    if worker.work.worktree:
        _make_worktree(runtime, tx, worker, worker.work.worktree)
    if not worker.made:
        _make_session(runtime, worker)
        worker.made = True
        for part in tx.store.get_all(Ticket, attempts.ticket_of(tx, worker).after):
            mailing.to_session(tx, worker, subtasks.finished_part(part))
    tx.get(Attempt, worker.work.attempt_id).phase = Phase.RUNNING
    tx.enqueue(Job.DELIVER, worker.id)


def _make_session(runtime: Runtime, worker: Session) -> None:
    directory, on_host = str(worker.directory), runtime.host.session(worker.id)
    if worker.agent:
        check_agent(runtime, directory, worker.agent)
    tools = {f"{MCP_NAME}_*": False}
    on_host.create(
        title=worker.title, directory=directory, role=worker.role, tools=tools, agent=worker.agent, model=worker.model
    )
    _instruct(runtime, worker)


def _instruct(runtime: Runtime, worker: Session) -> None:
    """Its standing rules, which unlike its brief outlive a compaction."""
    directory, options = worker.directory, runtime.options
    checks, worktree = options.checks_of(worker.work.project), worker.work.worktree
    rules = prompts.render("worker", directory=directory, worktree=worktree, checks=checks, extra=options.worker.prompt)
    runtime.host.session(worker.id).instruct("shunter", rules)


def _make_worktree(runtime: Runtime, tx: Transition, worker: Session, worktree: Worktree) -> None:
    if tx.now < worktree.removing_until:
        raise RetryAt(tx.now + 0.5)
    ticket, project = attempts.ticket_of(tx, worker), runtime.options.projects.get(worker.work.project or "")
    changes = [
        t.change
        for t in tx.store.get_all(Ticket, ticket.builds_on)
        if t.change and (t.change.host, t.change.repository) == (worker.host, worktree.repository)
    ]
    start, *to_merge = [change.commit or change.base for change in changes] or [""]
    if worker.made:  # it had a worktree before, and goes on from there even if someone has deleted its branch
        start, to_merge = worktree.head or "", []
    base = conversations.start_ref(tx, ticket.thread_id) or (project and project.base_branch) or ""
    arguments = (worktree.repository, worktree.path, worktree.branch, base, start, *to_merge)
    output = run_git(runtime, worker, worktree.prunings, "make_worktree", *arguments)
    if project and project.setup:
        setup = run_configured(runtime, worker, ("setup", worktree.prunings), project.setup)
        if setup.exit_status != 0:
            raise InvalidError(f"the project's setup command failed: {setup.output.strip()[-1000:] or 'no output'}")
    [worktree.branch], [worktree.head] = git.answers(output, "branch"), git.answers(output, "head")
    worktree.notes, worktree.pruned = git.answers(output, "note"), False
    since = ticket.change.base if worker.made and ticket.change and worktree.head == start else worktree.head
    ticket.change = Change(host=worker.host, repository=worktree.repository, branch=worktree.branch, base=since)
    if worker.made:
        _instruct(runtime, worker)  # its branch may be another
