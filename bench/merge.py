"""Eight clean tickets with a 5 s check, from asking to the end of the last merge, against a loop of git by hand.

Both start from the same branches. The loop rebases, checks and merges each in the checkout, with no sandbox.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import click

from bench.rig.deployment import Deployment, on_real_host
from bench.rig.table import at_most, middle, row
from support.merging import all_done, make_shop, resolving
from support.repositories import commit, git
from support.waiting import eventually
from support.workspaces import DIRECT, PROJECT

TICKETS = 8
CHECK = "sleep 5"


def by_hand(checkout: Path, branches: list[str]) -> None:
    for branch in branches:
        git(checkout, "rebase", "main", branch)
        subprocess.run(CHECK, shell=True, cwd=checkout, check=True)
        git(checkout, "checkout", "main")
        git(checkout, "merge", "--ff-only", branch)
        git(checkout, "branch", "--delete", branch)


def by_command(deployment: Deployment, _ticket_ids: list[str]) -> None:
    command = [sys.executable, "-P", "-m", "shunter.cli", "merge", "--all", "--wait"]
    subprocess.run(command, env=deployment.environ, capture_output=True, check=True)


def by_http(deployment: Deployment, ticket_ids: list[str]) -> None:
    for ticket_id in ticket_ids:
        deployment.post(f"/v1/tickets/{ticket_id}/merge")
    for ticket_id in ticket_ids:
        eventually(lambda: "Removed" in deployment.ticket(ticket_id).get("mergeNote", ""), 120)  # noqa: B023


def seconds(act: Callable[..., None], *arguments: object) -> float:
    began = time.perf_counter()
    act(*arguments)
    return time.perf_counter() - began


@click.command(help=__doc__)
@click.option("--rounds", default=2, show_default=True, type=click.IntRange(1))
@click.option("--files", default=300, show_default=True, type=click.IntRange(1), help="In the repository.")
def main(rounds: int, files: int) -> None:
    ways = {"`merge --all --wait`": by_command, "HTTP, a request each": by_http}
    ours, theirs = {words: [] for words in ways}, []
    with on_real_host() as deployment:
        project, copy = deployment.project, deployment.project.with_name("copy")
        make_shop(project)
        commit(project, **{f"file-{number}": f"{number}\n" * 50 for number in range(files)})
        deployment.configure(f'max_workers = {TICKETS}\n[sandbox]\n{PROJECT}checks = ["{CHECK}"]\n{DIRECT}')
        deployment.model.worker = resolving
        deployment.start()
        for number in range(rounds):
            for words, way in ways.items():
                tickets = all_done(deployment, [f"echo {number} {way.__name__} >> file-{n}" for n in range(TICKETS)])
                deployment.quiet()
                if way is by_command:
                    shutil.copytree(project, copy, symlinks=True)
                    theirs.append(seconds(by_hand, copy, [ticket["branch"] for ticket in tickets]))
                    shutil.rmtree(copy)
                before = git(project, "rev-parse", "main")
                ours[words].append(seconds(way, deployment, [ticket["id"] for ticket in tickets]))
                assert git(project, "rev-list", "--count", f"{before}..main") == str(TICKETS)
    for words, times in ours.items():
        work = f"Merging {TICKETS} tickets with a 5 s check, {files:,} files: {words}"
        row(work, middle(times, "s"), ("a loop", middle(theirs, "s")), at_most(0.25))


if __name__ == "__main__":
    main()
