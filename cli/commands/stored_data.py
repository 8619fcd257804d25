"""Commands that export, import and prune the stored data."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import click

from shunter.cli.connecting import connect, with_redis
from shunter.cli.durations import Duration
from shunter.cli.output import json_option, say, show
from shunter.shared.operations import transfer
from shunter.shared.operations.pruning import prune_threads
from shunter.shared.wire import View, view
from shunter.shared.workspace.removal import prune_workspaces


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
def export(file: str) -> None:
    """Write all stored data to FILE, or standard output, as JSON Lines. It holds the API token and every message."""
    with with_redis() as runtime:
        if file == "-":
            transfer.export(runtime, sys.stdout.buffer)
            return
        done = transfer.export_to(runtime, Path(file))
    say(f"Exported {done['lines']:,} lines to {file}.")


@click.command("import")
@click.argument("file", type=click.File("rb"), default="-")
def import_(file: BinaryIO) -> None:
    """Read an export from FILE, or standard input, into a namespace that holds no messages."""
    with with_redis() as runtime, TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            copy.seek(0)
        done = transfer.restore(runtime, file if file.seekable() else copy, file.name)
    say(f"Imported {done['lines']:,} lines.")


@click.command()
@click.option("--older-than", type=Duration(), help="Also remove threads closed for this long, such as 90d, for good.")
@click.option("--worktrees-older-than", type=Duration(), default="7d", show_default=True)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
def prune(older_than: float | None, worktrees_older_than: float, dry_run: bool, as_json: bool) -> None:
    """Remove the workspaces of long-closed threads. Branches stay, and so does any workspace with undelivered work."""
    runtime = connect()
    age = worktrees_older_than if older_than is None else min(worktrees_older_than, older_than)
    worktrees = prune_workspaces(runtime, age, dry_run=dry_run)
    threads = [] if older_than is None else prune_threads(runtime, older_than, dry_run=dry_run)
    show(view(dry_run=dry_run, worktrees=worktrees, threads=threads), as_json, _show_prune)


def _show_prune(found: View) -> None:
    removed = "Would remove" if found["dryRun"] else "Removed"
    for worktree in found["worktrees"]:
        say(
            f"{removed} {worktree['path']}"
            if worktree["removed"]
            else f"Kept {worktree['path']}: {worktree['keptBecause']}"
        )
    if not all(worktree["removed"] for worktree in found["worktrees"]):
        say("Take what you need from a folder that was kept, and then delete it.", dim=True)
    for thread in found["threads"]:
        say(f"{removed} thread {thread['threadID']}: {thread['triggers']} triggers, {thread['tickets']} tickets")
    if not found["worktrees"] and not found["threads"]:
        say("Nothing is old enough to remove.")
