"""What `shunter up` costs with nothing to do, and how soon a command answers."""

import subprocess
import sys
import time
from functools import partial

import click
import psutil

from bench.rig.deployment import BIN, Deployment, milliseconds, on_real_host
from bench.rig.table import Figure, at_most, detail, middle, row
from shunter.cli.supervisor import process, web_port
from support.waiting import eventually

BASELINE = [sys.executable, "-c", "import click, pydantic, redis"]
COMMANDS = {"send": ["send", "Hello.", "--thread", "T-1"], "status": ["status"], "--help": ["--help"]}
_SETTLING_SECONDS = 3


def idle_up(deployment: Deployment, seconds: float) -> None:
    """The supervisor, its Redis and the three processes."""
    environ = {name: value for name, value in deployment.environ.items() if name != "REDIS_URL"}
    up = psutil.Process(process.spawn([BIN / "shunter", "up"], deployment.log_file, environ).pid)
    try:
        eventually(lambda: web_port.is_healthy(deployment.runtime.machine))
        time.sleep(_SETTLING_SECONDS)
        family = [up, *up.children(recursive=True)]
        before = [sum(member.cpu_times()[:2]) for member in family]
        time.sleep(seconds)
        shares = [(sum(m.cpu_times()[:2]) - was) * 100 / seconds for m, was in zip(family, before, strict=True)]
        megabytes = [member.memory_info().rss / 1e6 for member in family]
        for member, share, size in zip(family, shares, megabytes, strict=True):
            detail(f"{member.name():<14}{member.cmdline()[-1][-12:]:<14}{share:.2f}% of a core, {size:.0f} MB")
    finally:
        process.end([up])
    row("`up` with nothing to do, CPU", Figure(sum(shares), "% of a core"), goal=at_most(1, "%"))
    row("`up` with nothing to do, resident memory", Figure(sum(megabytes), "MB"), goal=at_most(300, "MB"))


def commands(deployment: Deployment, rounds: int) -> None:
    run = partial(subprocess.run, env=deployment.environ, cwd=deployment.project, capture_output=True, check=True)
    lines = {"baseline": BASELINE} | {name: [BIN / "shunter", *words] for name, words in COMMANDS.items()}
    # The first round writes the bytecode.
    taken = [{name: milliseconds(partial(run, line)) for name, line in lines.items()} for _ in range(1 + rounds)][1:]
    figures = {name: middle([times[name] for times in taken], "ms") for name in lines}
    for name in COMMANDS:
        row(f"`shunter {name}`", figures[name], ("three imports", figures["baseline"]), at_most(1.5))


@click.command(help=__doc__)
@click.option("--rounds", default=7, show_default=True, type=click.IntRange(1))
@click.option("--idle-seconds", default=20, show_default=True, type=click.IntRange(1))
def main(rounds: int, idle_seconds: int) -> None:
    with on_real_host() as deployment:
        commands(deployment, rounds)
        idle_up(deployment, idle_seconds)


if __name__ == "__main__":
    main()
