"""A ticket's diff, and clearing away worktrees that nobody needs."""

from shunter.shared.errors import ShunterError
from shunter.shared.records import indexes
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.workspace import Change, Worktree
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.wire import View, view
from shunter.shared.workspace import git

_REMOVAL_SECONDS = 60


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
