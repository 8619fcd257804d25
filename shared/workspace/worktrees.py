"""Makes a Worker's worktree, shows its diff, and clears it away when nobody needs it."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from shunter.shared.errors import InvalidError, RetryAt, ShunterError
from shunter.shared.records import indexes
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Change, Worktree
from shunter.shared.rules.directories import is_within
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.wire import View, view
from shunter.shared.workspace import git, host_files
from shunter.shared.workspace.commands import run_configured, run_git

_REMOVAL_SECONDS = 60


@dataclass(frozen=True)
class Place:
    real_directory: str  # the ticket's, with its links resolved
    directory: str  # the Worker's
    project: str | None
    project_directory: str
    worktree: Worktree | None = None


def find_place(runtime: Runtime, path: str, ticket: Ticket) -> Place:
    """Asks the host which project and repository a directory is in, and names a worktree if it is to have one."""
    projects = {name: project.directory for name, project in runtime.options.projects.items()}
    real = host_files.real_directories(runtime.shell, [path, *projects.values()])
    if path not in real:  # the host would accept it, and fail only on a prompt
        raise InvalidError(f"the host has no directory {path!r}")
    directory = real[path]
    around = {
        real[root]: name for name, root in projects.items() if root in real and is_within(directory, [real[root]])
    }
    root = max(around, key=len, default=directory)
    project = around.get(root)
    isolated = runtime.options.work_options(project).isolation == "worktree" and not ticket.in_place
    repositories = git.answers(runtime.shell.run(git.script("survey"), directory), "repository") if isolated else []
    if not repositories:
        return Place(directory, directory, project, root)
    name = git.worktree_name(ticket.title, ticket.id, len(ticket.attempts))
    folder = host_files.state_directory(runtime.shell, f"worktrees/{runtime.installation().seed[:8]}")
    worktree = Worktree(repository=repositories[0], path=f"{folder}/{name}", branch=f"shunter/{name}")
    return Place(directory, _in_worktree(worktree, directory), project, _in_worktree(worktree, root), worktree)


def _in_worktree(worktree: Worktree, directory: str) -> str:
    if not is_within(directory, [worktree.repository]):
        return worktree.path
    return str(worktree.path / PurePosixPath(directory).relative_to(worktree.repository))


def make(
    runtime: Runtime, worker: Session, worktree: Worktree, ticket: Ticket, start_ref: str | None
) -> tuple[Worktree, Change]:
    """Makes the worktree and runs the project's `setup` in it. Gives it, and the ticket's empty change."""
    if (now := runtime.store.now()) < worktree.removing_until:
        raise RetryAt(now + 0.5)
    project = runtime.options.projects.get(worker.work.project or "")
    changes = [
        t.change
        for t in runtime.store.get_all(Ticket, ticket.builds_on)
        if t.change and (t.change.host, t.change.repository) == (worker.host, worktree.repository)
    ]
    start, *to_merge = [change.commit or change.base for change in changes] or [""]
    if worker.made:  # it had a worktree before, and goes on from there even if someone has deleted its branch
        start, to_merge = worktree.head or "", []
    base = start_ref or (project and project.base_branch) or ""
    arguments = (worktree.repository, worktree.path, worktree.branch, base, start, *to_merge)
    output = run_git(runtime, worker, worktree.prunings, "make_worktree", *arguments)
    if project and project.setup:
        setup = run_configured(runtime, worker, ("setup", worktree.prunings), project.setup)
        if setup.exit_status != 0:
            raise InvalidError(f"the project's setup command failed: {setup.output.strip()[-1000:] or 'no output'}")
    [branch], [head] = git.answers(output, "branch"), git.answers(output, "head")
    since = ticket.change.base if worker.made and ticket.change and head == start else head
    made = {"branch": branch, "head": head, "notes": git.answers(output, "note"), "pruned": False}
    return worktree.model_copy(update=made), Change(
        host=worker.host, repository=worktree.repository, branch=branch, base=since
    )


def diff_of(runtime: Runtime, change: Change | None, directory: str) -> str:
    """What is committed; or, until something is, what differs in the Worker's directory."""
    shell = runtime.shell
    if change is None and not git.answers(shell.run(git.script("survey"), directory), "repository"):
        return "(The directory is not in git, so there is no diff.)"
    if change and change.commit:
        arguments = [change.repository, change.base, change.commit]
    else:
        arguments = [directory, change.base if change else "HEAD"]
    return shell.run(git.script("diff"), *arguments).partition("\0diff=\0")[2]


def prune_worktrees(runtime: Runtime, older_than_seconds: float, *, dry_run: bool) -> list[View]:
    """Of Workers whose threads closed that long ago. Branches stay, and a follow-up gets its worktree back."""
    store = runtime.store
    cutoff = store.now() - older_than_seconds
    candidates = store.redis.zrangebyscore(store.keys.index(indexes.WORKTREES), "-inf", cutoff)
    return [line for session_id in candidates if (line := prune_worktree(runtime, session_id, cutoff, dry_run=dry_run))]


def prune_worktree(
    runtime: Runtime, session_id: str, cutoff: float, *, dry_run: bool, remover: str | None = None
) -> View | None:
    """A removal that was cut off is done again: at once by the `remover` that began it, and later by anyone."""

    def mark(tx: Transition) -> Worktree | None:
        """First, so that a follow-up which comes meanwhile waits, and then makes the worktree again."""
        worker = tx.get(Session, session_id)
        worktree, in_use = worker.work.worktree, worker.busy or tx.get(Thread, worker.work.thread_id).unfinished
        if worktree is None or in_use or not worker.work.state.ended or worker.work.changed_at > cutoff:
            return None
        if tx.now < worktree.removing_until and not (remover and remover == worktree.remover):
            return None
        if not dry_run:
            worktree.pruned, worktree.removing_until, worktree.remover = True, tx.now + _REMOVAL_SECONDS, remover
            worktree.prunings += 1
        return worktree

    def unmark(tx: Transition) -> None:
        if worktree := tx.get(Session, session_id).work.worktree:
            worktree.pruned, worktree.removing_until = not kept, 0

    if (found := transact(runtime.store, mark)) is None:
        return None
    host = runtime.store.get(Session, session_id).host
    try:
        arguments = (found.repository, found.path, found.branch, "yes" if dry_run else "")
        kept = git.answers(runtime.at(host).shell.run(git.script("remove_worktree"), *arguments), "kept")
    except ShunterError as error:
        kept = [str(error)]
    if not dry_run:
        transact(runtime.store, unmark)
    return view(path=found.path, branch=found.branch, removed=not kept, kept_because=kept[0] if kept else None)
