import click

from shunter.cli.durations import Duration
from shunter.cli.output import json_option, say, show
from shunter.shared.operations.changes import prune_worktrees
from shunter.shared.operations.wire import View, view
from shunter.shared.runtime import Runtime


@click.command()
@click.option("--worktrees-older-than", type=Duration(), default="7d", show_default=True)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
def prune(worktrees_older_than: float, dry_run: bool, as_json: bool) -> None:
    """Remove the worktrees of long-closed threads. Branches stay, and so does any worktree with uncommitted work."""
    worktrees = prune_worktrees(Runtime.open(), worktrees_older_than, dry_run=dry_run)
    show(view(dry_run=dry_run, worktrees=worktrees), as_json, _in_words)


def _in_words(found: View) -> None:
    removed = "Would remove" if found["dryRun"] else "Removed"
    for worktree in found["worktrees"]:
        say(
            f"{removed} {worktree['path']}"
            if worktree["removed"]
            else f"Kept {worktree['path']}: {worktree['keptBecause']}"
        )
    if not found["worktrees"]:
        say("No worktree is old enough to remove.")
