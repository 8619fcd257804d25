"""How soon `watch` prints a tool call, and how much twenty watchers slow a follow-up, on a real host.

All the while one Worker speaks and calls a tool about once a second, so the watchers have something to show.
"""

import itertools
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE

import click
import psutil
import urllib3

from bench.rig.deployment import BIN, Deployment, on_real_host
from bench.rig.table import at_most, detail, middle, p99, row
from shunter.cli.demo.standin import Answer, Call, StandInRequest
from support.model import DONE
from support.tickets import own_directory
from support.waiting import PATIENCE, eventually

WATCHERS = 20
WARM_UP_ROUNDS = 5
_BUSY = "Keep busy."
_STEP_SECONDS = 1
_CONFIG = 'budget.ticket_dollars = 1000\nbudget.day_dollars = 1000\nidle.policy = "off"'


class Scene:
    """A busy Worker, and one that has finished and is sent follow-ups."""

    def __init__(self, stack: Deployment) -> None:
        self._stack, self._numbers = stack, itertools.count()
        self._arrivals: SimpleQueue[float] = SimpleQueue()
        self.called: dict[str, float] = {}  # when the host announced each command
        self.printed: list[tuple[str, float]] = []
        self._watchers: list[psutil.Popen] = []
        stack.model.worker = self._answer
        threading.Thread(target=self._hear_host, daemon=True).start()
        stack.send(_BUSY, "busy", directory=own_directory(stack, "busy"))
        eventually(lambda: self.called)

    def follow_up(self) -> float:
        """Milliseconds until the model has it."""
        directory, began = own_directory(self._stack, "resting"), time.time()
        trigger = self._stack.send("One more thing.", directory=directory)
        took = (self._arrivals.get(timeout=PATIENCE) - began) * 1000
        self._stack.finished(trigger)
        time.sleep(0.2)  # so that the next does not pay for what follows this one's end
        return took

    @contextmanager
    def with_watchers(self) -> Iterator[None]:
        """Each watcher follows all Workers, which costs the most."""
        with ExitStack() as started:
            for _ in range(WATCHERS):
                command = [BIN / "shunter", "watch", "--json"]
                watcher = psutil.Popen(command, env=self._stack.environ, stdout=PIPE, stderr=DEVNULL)
                started.callback(watcher.wait)
                started.callback(watcher.kill)
                self._watchers.append(watcher)
                threading.Thread(target=self._hear_watcher, args=(watcher,), daemon=True).start()
            self._await_watchers()
            yield

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """Stops and disconnects them. To start twenty anew takes so long that the machine's speed would drift."""
        for watcher in self._watchers:
            watcher.suspend()
        self._stack.redis.client_kill_filter(_type="pubsub")
        yield
        for watcher in self._watchers:
            watcher.resume()
        self._await_watchers()

    def watchers_cpu(self) -> float:
        return float(sum(sum(watcher.cpu_times()[:2]) for watcher in self._watchers))

    def _await_watchers(self) -> None:
        eventually(lambda: len(self._stack.redis.client_list(_type="pubsub")) == WATCHERS, PATIENCE * 4)
        time.sleep(0.3)  # for them to catch up

    def _answer(self, request: StandInRequest) -> Answer:
        if not any(_BUSY in prompt for prompt in request.prompts):
            self._arrivals.put(request.at)
            return DONE
        time.sleep(_STEP_SECONDS)
        return Answer("Now the next thing.", calls=[Call("shell", {"command": f"echo {next(self._numbers)}"})])

    def _hear_host(self) -> None:
        host = self._stack.host
        headers = urllib3.make_headers(basic_auth=f"opencode:{host.password}")
        url = f"{host.url}/api/event?types=session.tool.called"
        with suppress(urllib3.exceptions.HTTPError):  # the host has stopped
            for line in urllib3.request("GET", url, headers=headers, preload_content=False, timeout=None):
                event = json.loads(line.removeprefix(b"data:")) if line.startswith(b"data:") else {}
                if command := event.get("data", {}).get("input", {}).get("command"):
                    self.called[command] = event["created"] / 1000

    def _hear_watcher(self, watcher: psutil.Popen) -> None:
        for line in watcher.stdout:
            if b'"kind": "tool"' in line:
                self.printed.append((json.loads(line)["text"], time.time()))


@click.command(help=__doc__)
@click.option("--turns", default=20, show_default=True, type=click.IntRange(2), help="Since a machine's speed drifts.")
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(3), help="Follow-ups each way, in a turn.")
def main(turns: int, rounds: int) -> None:
    alone: list[float] = []
    watched: list[float] = []
    spells: list[tuple[float, float]] = []
    cpu = 0.0
    with on_real_host(_CONFIG) as deployment:
        scene = Scene(deployment.start())
        for _ in range(WARM_UP_ROUNDS):
            scene.follow_up()
        with scene.with_watchers():
            for _ in range(turns):
                began, cpu_before = time.time(), scene.watchers_cpu()
                watched += [scene.follow_up() for _ in range(rounds)]
                spells.append((began, time.time()))
                cpu += scene.watchers_cpu() - cpu_before
                time.sleep(_STEP_SECONDS)  # or the slowest lines would be held up by the stop
                with scene.unwatched():
                    alone += [scene.follow_up() for _ in range(rounds)]
    times = [(scene.called[command], at) for command, at in scene.printed]
    delays = [(at - called) * 1000 for called, at in times if any(start < called < end for start, end in spells)]
    share = cpu / sum(end - start for start, end in spells) / WATCHERS
    detail(f"a watcher takes {share:.2%} of a core; the load average is {os.getloadavg()[0]:.1f}")
    detail(f"{len(delays)} lines of tool calls, the slowest after {max(delays):.0f} ms")
    row(f"A tool call's event to `watch`, {WATCHERS} watchers, p50", middle(delays, "ms"), goal=at_most(300, "ms"))
    row("The same, p99", p99(delays, "ms"), goal=at_most(300, "ms"))
    against = ("none", middle(alone, "ms"))
    row(f"A follow-up to the model's request, {WATCHERS} watchers", middle(watched, "ms"), against, at_most(1.1))


if __name__ == "__main__":
    main()
