"""1,000 and then 10,000 idle sessions, on the fast host: planning their upkeep, looking at them, export and import."""

import time
from functools import partial

import click

from bench.rig.crowd import Crowd
from bench.rig.deployment import Deployment, milliseconds, on_fast_host
from bench.rig.growth import FLAT, IN_PROPORTION, Growth
from bench.rig.table import detail
from shunter.shared.records.installation import DEFAULT_HOST
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import transact
from support.waiting import eventually

_PATIENCE_SECONDS = 300


def plan(deployment: Deployment, workers: list[str]) -> float:
    """Gives the milliseconds to read their transcripts, which is how upkeep learns of a session, and to plan."""
    began = time.perf_counter()
    transact(deployment.store, lambda tx: [tx.enqueue(Job.SYNC, worker) for worker in workers])
    deployment.run_dry(_PATIENCE_SECONDS)
    transact(deployment.store, lambda tx: [tx.enqueue(Job.PLAN_UPKEEP, DEFAULT_HOST, worker) for worker in workers])
    deployment.run_dry(_PATIENCE_SECONDS)
    took = (time.perf_counter() - began) * 1000
    # Each read also set a timer to plan later, which must not fire while something else is timed.
    later = deployment.keys.job_id(f"{Job.PLAN_UPKEEP}-*")
    eventually(lambda: not any(deployment.redis.zscan_iter(deployment.keys.timers, later, 1000)), _PATIENCE_SECONDS)
    deployment.run_dry(_PATIENCE_SECONDS)
    return took


def export_and_import(deployment: Deployment, growth: Growth, sessions: int) -> None:
    file, config = deployment.project / "export.jsonl", deployment.project / "empty.toml"
    growth.note("`shunter export`", IN_PROPORTION, [milliseconds(partial(deployment.command, "export", file))])
    detail(f"the export of {sessions:,} sessions is {file.stat().st_size / 1e6:.0f} MB")
    config.write_text(f'namespace = "import-{sessions}"')
    usual, deployment.environ = deployment.environ, deployment.environ | {"SHUNTER_CONFIG": str(config)}
    growth.note("`shunter import`", IN_PROPORTION, [milliseconds(partial(deployment.command, "import", file))])
    deployment.environ = usual


@click.command(help=__doc__)
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
@click.option("--sessions", default=10_000, show_default=True, type=click.IntRange(1000))
def main(rounds: int, sessions: int) -> None:
    with on_fast_host(idle_policy="fixed") as deployment:
        crowd, growth, usual = Crowd(deployment.start()), Growth(deployment, rounds), sessions // 10
        for first, last in ((0, usual), (usual, sessions)):
            workers = crowd.add([f"thread-{number}" for number in range(first, last)], finished=True)
            plan(deployment, workers[:-usual])
            took = plan(deployment, workers[-usual:])
            assert deployment.redis.zcard(deployment.keys.timers) >= last, "a session was left with no timer"
            growth.note("reading one more and planning its upkeep", FLAT, [took / usual])
            growth.by_http("status", FLAT, "/v1/status")
            growth.by_http("tickets", FLAT, "/v1/tickets")
            growth.by_http("metrics", FLAT, "/metrics")
            for command in ("status", "tickets", "savings"):
                growth.by_command(FLAT, command)
            export_and_import(deployment, growth, last)
    growth.print(f"{usual:,}", f"{sessions:,} idle sessions")


if __name__ == "__main__":
    main()
