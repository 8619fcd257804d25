import click

from shunter.cli.durations import Duration
from shunter.cli.output import json_option, say, show
from shunter.shared.operations.changes import prune_worktrees
from shunter.shared.operations.pruning import prune_threads
from shunter.shared.operations.wire import View, view
from shunter.shared.runtime import Runtime


@click.command()
@click.option("--older-than", type=Duration(), help="Also remove threads closed for this long, such as 90d, for good.")
@click.option("--worktrees-older-than", type=Duration(), default="7d", show_default=True)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
def prune(older_than: float | None, worktrees_older_than: float, dry_run: bool, as_json: bool) -> None:
    """Remove the worktrees of long-closed threads. Branches stay, and so does any worktree with uncommitted work."""
    runtime = Runtime.open()
    age = worktrees_older_than if older_than is None else min(worktrees_older_than, older_than)
    worktrees = prune_worktrees(runtime, age, dry_run=dry_run)
    threads = [] if older_than is None else prune_threads(runtime, older_than, dry_run=dry_run)
    show(view(dry_run=dry_run, worktrees=worktrees, threads=threads), as_json, _in_words)


def _in_words(found: View) -> None:
    removed = "Would remove" if found["dryRun"] else "Removed"
    for worktree in found["worktrees"]:
        say(
            f"{removed} {worktree['path']}"
            if worktree["removed"]
            else f"Kept {worktree['path']}: {worktree['keptBecause']}"
        )
    for thread in found["threads"]:
        say(f"{removed} thread {thread['threadID']}: {thread['triggers']} triggers, {thread['tickets']} tickets")
    if not found["worktrees"] and not found["threads"]:
        say("Nothing is old enough to remove.")
