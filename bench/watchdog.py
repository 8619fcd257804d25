"""One watchdog round over 100 running Workers, with and without 10,000 finished ones, in two Shunters in turn."""

import click

from bench.rig.crowd import Crowd
from bench.rig.deployment import Deployment, milliseconds, on_fast_host
from bench.rig.fast_host import marked
from bench.rig.table import at_most, detail, middle, row
from shunter.shared.records.installation import ONLY, WatchdogClock
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import transact

RUNNING, FINISHED = 100, 10_000


def prepare(deployment: Deployment, finished: int) -> None:
    crowd, threads = Crowd(deployment.start("worker", "scheduler")), [f"running-{n}" for n in range(RUNNING - 1)]
    crowd.add([f"finished-{number}" for number in range(finished)], finished=True)
    workers = crowd.add(threads)
    crowd.send([deployment.trigger(marked(number), thread) for number, thread in enumerate(threads)])
    deployment.run_dry()
    crowd.read_transcripts(workers)


def one_round(deployment: Deployment) -> tuple[float, int]:
    """Its milliseconds, and the keys that it looked up."""

    def run() -> None:
        transact(deployment.store, lambda tx: tx.enqueue(Job.WATCHDOG, tx.get(WatchdogClock, ONLY).due))
        deployment.run_dry()

    before = deployment.redis.info("stats")["keyspace_hits"]
    return milliseconds(run), deployment.redis.info("stats")["keyspace_hits"] - before


@click.command(help=__doc__)
@click.option("--rounds", default=9, show_default=True, type=click.IntRange(1))
def main(rounds: int) -> None:
    with on_fast_host() as few, on_fast_host() as many:
        prepare(few, 0)
        prepare(many, FINISHED)
        alone, among = zip(*[(one_round(few), one_round(many)) for _ in range(rounds)], strict=True)
    for name, taken in {"alone": alone, "among the finished": among}.items():
        detail(f"{name}: {middle([keys for _, keys in taken], 'keys read')}")
    work = f"A watchdog round over {RUNNING} running Workers and {FINISHED:,} finished"
    against = (f"the {RUNNING} alone", middle([took for took, _ in alone], "ms"))
    row(work, middle([took for took, _ in among], "ms"), against, at_most(1.1))


if __name__ == "__main__":
    main()
