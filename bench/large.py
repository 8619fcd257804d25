"""Large triggers, reports and transcripts on a real OpenCode, through each interface that offers them."""

import time
from functools import partial

import click

from bench.rig.deployment import Deployment, milliseconds, on_real_host
from bench.rig.growth import FLAT, IN_PROPORTION, Growth
from bench.rig.table import Goal
from shunter.cli.demo.standin import Answer, Call
from shunter.shared import ids
from support.mcp import mcp_call
from support.model import DONE, Gate, in_turn
from support.waiting import eventually

_LINE = "A line of ordinary words, some of them in `code`.\n"


def words(characters: int) -> str:
    return _LINE * (characters // len(_LINE))


class Large(Growth):
    def trigger(self, size: int) -> None:
        deployment, text = self._deployment, words(size)
        redis, keys, thread = deployment.redis, deployment.keys, f"trigger-{size}"

        def by_stream() -> None:
            redis.xadd(keys.intake, deployment.trigger(text, thread))
            while redis.xlen(keys.intake):
                time.sleep(0.0005)

        self.time("accepted by HTTP", IN_PROPORTION, partial(deployment.send, text, thread))
        self.time("accepted from the stream", IN_PROPORTION, by_stream)
        self.time("`shunter send`", IN_PROPORTION, partial(deployment.command, "send", "--thread", thread, input=text))
        self.by_http("its thread", IN_PROPORTION, f"/v1/threads/{thread}")
        self._by_tool("thread_detail", threadID=thread)
        self.by_command(IN_PROPORTION, "thread", thread)

    def trigger_to_model(self, size: int) -> None:
        threads = [self._worker(DONE)[0] for _ in range(self.rounds)]
        self.note("on to the model", IN_PROPORTION, [self._to_model(words(size), thread) for thread in threads])

    def report(self, size: int) -> None:
        deployment, answer = self._deployment, Answer(f"{words(size - 50)}Outcome: done")
        taken = []
        for _ in range(self.rounds):
            thread = ids.fresh("report-")
            worker, gate = deployment.running(thread, answer)
            deployment.run_dry()
            taken.append(milliseconds(partial(self._until_reply, gate, thread)))
            deployment.quiet()
        self.note("from the model to the reply", IN_PROPORTION, taken)
        self.by_http("read", IN_PROPORTION, f"/v1/workers/{worker}/report")
        self._by_tool("report_read", sessionID=worker)
        self.by_command(IN_PROPORTION, "report", worker)

    def transcript(self, steps: int) -> None:
        reads = [Answer(calls=[Call("read", {"path": f"missing-{number}"})]) for number in range(steps)]
        thread, worker = self._worker(in_turn(*reads, DONE))
        self.note("a follow-up, to the model", FLAT, [self._to_model("More.", thread) for _ in range(self.rounds)])
        self.by_http("its Worker", FLAT, f"/v1/workers/{worker}")
        self._by_tool("worker_detail", FLAT, sessionID=worker)

    def _worker(self, script: object) -> tuple[str, str]:
        deployment, thread = self._deployment, ids.fresh("thread-")
        deployment.model.worker = script
        assert deployment.finished(deployment.send("Do it.", thread), seconds=180)["state"] == "done"
        deployment.quiet()
        return thread, deployment.model.worker_requests[-1].session

    def _to_model(self, text: str, thread: str) -> float:
        deployment = self._deployment
        heard, began = len(deployment.model.worker_requests), time.time()
        deployment.send(text, thread)
        asked_at = eventually(lambda: deployment.model.worker_requests[heard:])[0].at
        deployment.quiet()
        return (asked_at - began) * 1000

    def _until_reply(self, gate: Gate, thread: str) -> None:
        outbox, redis = self._deployment.keys.outbox(thread), self._deployment.redis
        last = next((entry for entry, _ in redis.xrevrange(outbox, count=1)), "0")
        gate.open()
        assert redis.xread({outbox: last}, block=4000)

    def _by_tool(self, name: str, goal: Goal = IN_PROPORTION, **arguments: object) -> None:
        deployment = self._deployment
        token, router = deployment.runtime.check_store().router_token, deployment.get("/v1/status")["router"]
        self.time(f"the tool `{name}`", goal, partial(mcp_call, deployment, token, router, name, arguments))


def run(deployment: Deployment, rounds: int, steps: int) -> None:
    large = Large(deployment.start(), rounds)
    deployment.ask("Warm up.")
    large.report(20_000)
    large.report(200_000)
    large.print("20,000", "A report of 200,000 characters")
    large.transcript(steps // 10)
    large.transcript(steps)
    large.print(f"{steps // 10} steps", f"A transcript of {steps} steps")
    large.trigger_to_model(100_000)
    large.trigger_to_model(1_000_000)
    deployment.post("/v1/pause")  # so that each interface's own time is all that is measured
    large.trigger(100_000)
    large.trigger(1_000_000)
    large.print("100 kB", "A 1 MB trigger")


@click.command(help=__doc__)
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
@click.option("--steps", default=200, show_default=True, type=click.IntRange(10), help="Of the longer transcript.")
def main(rounds: int, steps: int) -> None:
    with on_real_host() as deployment:
        run(deployment, rounds, steps)


if __name__ == "__main__":
    main()
