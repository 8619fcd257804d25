"""How long a follow-up takes to reach the model, against a bare prompt call to a like session of the same host.

Usage: PYTHONPATH=tests python -m bench.follow_up

Each follow-up wakes a Worker that has finished, which is the longest way: it also opens a ticket and takes a slot.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import SimpleQueue
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import click

from shunter.cli.demo.opencode import PrivateOpenCode
from shunter.cli.demo.standin import Answer, Request, StandIn
from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared import ids
from shunter.shared.config import read_machine
from shunter.shared.opencode.host import MCP_NAME
from support.model import DONE
from support.stack import Stack
from support.waiting import PATIENCE, eventually

WARM_UP_ROUNDS = 5
STAGES = ("accepted", "batched", "delivered")


@contextmanager
def running_stack() -> Iterator[Stack]:
    with ExitStack() as held:
        folder = Path(held.enter_context(TemporaryDirectory(prefix="shunter-bench-")))
        machine = read_machine({"SHUNTER_HOME": str(folder / "redis")})
        held.enter_context(PrivateRedis(machine))
        stand_in = held.enter_context(StandIn(lambda request: DONE))
        host = held.enter_context(PrivateOpenCode(folder / "opencode", stand_in.url))
        yield held.enter_context(closing(Stack(folder, machine.redis_url, host, stand_in))).start()


class Pair:
    """A Worker, and a session that Shunter does not know but that has the same directory, tools and prompts."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._arrivals: SimpleQueue[Request] = SimpleQueue()
        self._bare = ids.fresh("ses_", 24)
        self._last_prompt = ""
        stack.model.worker = self._answer
        stack.runtime.host.session(self._bare).create(
            title="bare", directory=str(stack.project), role="worker", tools={f"{MCP_NAME}_*": False}
        )

    def follow_up(self) -> dict[str, float]:
        """Milliseconds until the model has it, and until each step on its receipt."""
        sent: list[str] = []
        began, request = self._timed(lambda: sent.append(self._stack.send("One more thing.")))
        self._last_prompt = request.new_prompts[-1]
        steps = {step["stage"]: step["at"] - began * 1000 for step in self._stack.finished(sent[0])["steps"]}
        return steps | {"model": (request.at - began) * 1000}

    def bare_prompt(self) -> float:
        body = {"text": self._last_prompt}
        began, request = self._timed(lambda: self._stack.opencode("POST", f"/session/{self._bare}/prompt", body))
        return (request.at - began) * 1000

    def _timed(self, send: Callable[[], object]) -> tuple[float, Request]:
        eventually(lambda: not self._stack.runtime.host.active())
        self._stack.quiet()
        time.sleep(0.05)  # so that neither side pays for what the host does after the other's run
        began = time.time()
        send()
        return began, self._arrivals.get(timeout=PATIENCE)

    def _answer(self, request: Request) -> Answer:
        self._arrivals.put(request)
        return DONE


def spread(times: list[float]) -> str:
    deciles = quantiles(times, n=10, method="inclusive")
    return f"median {median(times):6.1f} ms   10th to 90th percentile {deciles[0]:.1f} to {deciles[-1]:.1f}"


@click.command()
@click.option("--rounds", default=50, show_default=True, type=click.IntRange(2))
def main(rounds: int) -> None:
    with running_stack() as stack:
        pair = Pair(stack)
        taken = [(pair.follow_up(), pair.bare_prompt()) for _ in range(WARM_UP_ROUNDS + rounds)][WARM_UP_ROUNDS:]
    ours, bare = [steps["model"] for steps, _ in taken], [milliseconds for _, milliseconds in taken]
    click.echo(f"From the call to the model's request, {rounds} of each in turn, with Redis syncing every write")
    click.echo(f"bare prompt  {spread(bare)}")
    click.echo(f"follow-up    {spread(ours)}")
    for stage in STAGES:
        click.echo(f"  {stage:<10} {spread([steps[stage] for steps, _ in taken])}")
    click.echo(f"ratio of the medians {median(ours) / median(bare):.2f}")


if __name__ == "__main__":
    main()
