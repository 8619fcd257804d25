"""What the sandbox costs, against a Worker of the same Shunter and host whose project has it off.

A command is timed as the model sees it: from the request that is answered with it to the request that has its result.
The test suite is part of Shunter's own, which starts git and shells.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

import click
import psutil

from bench.rig.deployment import Deployment, on_real_host
from bench.rig.table import Figure, at_most, middle, row
from support.model import DONE, in_turn, shell
from support.repositories import make_repository
from support.waiting import eventually

CHECKOUT = Path(__file__).parents[1].resolve()
SUITE = f"cd {CHECKOUT} && {sys.executable} -m pytest -q -p no:cacheprovider tests/quick tests/shared/rules"
MODES = ("on", "off")
_PATIENCE_SECONDS = 300


def configure(deployment: Deployment) -> None:
    config = f"[sandbox]\nread = {json.dumps([str(CHECKOUT), sys.prefix, sys.base_prefix])}\n"
    for mode in MODES:
        (directory := deployment.project / mode).mkdir()
        make_repository(directory)
        config += f'[projects.{mode}]\ndirectory = "{directory}"\nsandbox.mode = "{mode}"\n'
    deployment.configure(config)


def time_commands(deployment: Deployment, mode: str, commands: list[str]) -> list[float]:
    """Gives each one's milliseconds. The Worker is the same one each time, and its sandbox a new one."""
    model, earlier = deployment.model, len(deployment.model.worker_requests)
    model.worker = in_turn(*(shell(f"{it} && echo passed {n}") for n, it in enumerate(commands)), DONE)
    deployment.finished(deployment.send("Run them.", mode, project=mode), _PATIENCE_SECONDS)
    deployment.quiet()
    requests = model.worker_requests[earlier:]
    assert all("passed" in request.new_calls[0].result.splitlines()[-1] for request in requests[1:])
    return [(after.at - before.at) * 1000 for before, after in pairwise(requests)]


def processes_of(deployment: Deployment) -> list[psutil.Process]:
    found = psutil.process_iter(["cmdline"])
    marks = (str(deployment.host.home), "inside.ts")
    return [it for it in found if any(all(mark in word for mark in marks) for word in it.info["cmdline"] or [])]


def megabytes(deployment: Deployment) -> float:
    """Adds up the memory that only its processes have, after it has run some commands."""
    gate = deployment.model.gate()
    deployment.model.worker = in_turn(shell("seq 10000"), shell("git status"), shell("sleep 60 >/dev/null &"), gate)
    trigger = deployment.send("Wait.", "on", project="on")
    eventually(lambda: gate.held)
    private = sum(process.memory_full_info().uss for process in processes_of(deployment))
    gate.open()
    deployment.finished(trigger)
    deployment.quiet()
    assert private, "no sandbox was found"
    return private / 1e6


@click.command(help=__doc__)
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(2))
def main(rounds: int) -> None:
    first, later, suite = ({mode: [] for mode in MODES} for _ in range(3))
    with on_real_host() as deployment:
        configure(deployment)
        deployment.start()
        for mode in MODES:
            time_commands(deployment, mode, ["true", SUITE])  # to warm up
        for _ in range(rounds):
            for mode in MODES:
                opening, *middling, last = time_commands(deployment, mode, [*["true"] * 11, SUITE])
                first[mode].append(opening)
                later[mode] += middling
                suite[mode].append(last / 1000)
        memory = middle([megabytes(deployment) for _ in range(rounds)], "MB")
        idle = len(processes_of(deployment))

    for words, times, goal in (("A command", later, at_most(40, "ms")), ("The first, which starts it", first, None)):
        on, off = (middle(times[mode], "ms") for mode in MODES)
        row(f"{words}: the sandbox adds", Figure(on.value - off.value, "ms", f"{on} against {off}"), goal=goal)
    row(
        "A test suite in the sandbox",
        middle(suite["on"], "s"),
        ("with it off", middle(suite["off"], "s")),
        at_most(1.05),
    )
    row("A sandbox's private memory", memory, goal=at_most(20, "MB"))
    row("Processes of an idle workspace", Figure(idle, "processes"), goal=at_most(0))


if __name__ == "__main__":
    main()
