"""How late timers reach their queue, under Shunter's scheduler and stock rq-scheduler. No worker runs."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

import click
from redis import Redis
from rq import Queue
from rq_scheduler import Scheduler
from rq_scheduler.utils import to_unix

from bench.rig.deployment import BIN, Deployment, on_fast_host
from bench.rig.table import Figure, at_most, detail, p99, row
from shunter.cli.supervisor import process
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import transact
from support.waiting import PATIENCE, eventually

_SPREAD_SECONDS = 10
_LEAD_SECONDS = 2
_STOCK_INTERVAL_SECONDS = "0.01"  # its default is 60


def shunters(deployment: Deployment, offsets: Sequence[float]) -> list[float]:
    deployment.start("scheduler")
    eventually(lambda: deployment.redis.exists(deployment.keys.queue))  # the watchdog's first round
    # Set far ahead and then moved in one command, so that all are set before the first is due.
    jobs = transact(deployment.store, lambda tx: [tx.schedule(JobCall(Job.ADMIT), at=tx.now + 3600) for _ in offsets])
    due = _due(jobs, offsets)
    deployment.redis.zadd(deployment.keys.timers, due)
    lateness = _lateness(deployment, deployment.keys.queue, due)
    deployment.kill()
    return lateness


def stock(deployment: Deployment, offsets: Sequence[float]) -> list[float]:
    url = deployment.runtime.machine.redis_url
    command = [BIN / "rqscheduler", "--quiet", "--url", url, "--interval", _STOCK_INTERVAL_SECONDS]
    scheduler = process.spawn(command, deployment.log_file, deployment.environ)
    try:
        # What `enqueue_at` writes, but in bulk, so that all are set before the first is due.
        queue = Queue(connection=Redis.from_url(url))
        jobs = [queue.create_job("time.time") for _ in offsets]
        with queue.connection.pipeline(transaction=False) as pipeline:
            for job in jobs:
                job.save(pipeline)
            pipeline.execute()
        due = _due([job.id for job in jobs], offsets)
        scores = {job_id: to_unix(datetime.fromtimestamp(at, UTC)) for job_id, at in due.items()}
        queue.connection.zadd(Scheduler.scheduled_jobs_key, scores)
        return _lateness(deployment, queue.key, due)
    finally:
        process.kill_child(scheduler)


def _due(job_ids: Sequence[str], offsets: Sequence[float]) -> dict[str, float]:
    start = time.time() + _LEAD_SECONDS
    return {job_id: start + offset for job_id, offset in zip(job_ids, offsets, strict=True)}


def _lateness(deployment: Deployment, queue: str, due: dict[str, float]) -> list[float]:
    """In milliseconds, as seen by a reader that takes jobs off the queue as fast as they come."""
    assert time.time() < min(due.values()), "the timers were not all set before the first was due"
    lateness, redis = [], Redis.from_url(deployment.runtime.machine.redis_url, decode_responses=True, socket_timeout=60)
    while due:
        _, first = redis.blpop([queue], PATIENCE)
        taken = [first, *(redis.lpop(queue, len(due)) or [])]
        now = time.time()
        lateness += [(now - due.pop(job_id)) * 1000 for job_id in taken if job_id in due]
    redis.flushall()
    return lateness


@click.command(help=__doc__)
@click.option("--timers", default=10_000, show_default=True, type=click.IntRange(1000))
def main(timers: int) -> None:
    spread = [_SPREAD_SECONDS * number / timers for number in range(timers)]
    early = early_in_stock = 0
    with on_fast_host() as deployment:
        for how, offsets in {f"over {_SPREAD_SECONDS} s": spread, "all due at once": [0.0] * timers}.items():
            ours, theirs = shunters(deployment, offsets), stock(deployment, offsets)
            against = ("rq-scheduler", p99([max(late, 0) for late in theirs], "ms"))
            row(f"{timers:,} timers {how}, p99 lateness", p99(ours, "ms"), against, at_most(0.1))
            detail(f"{how}: {min(ours):.0f} to {max(ours):.0f} ms; stock {min(theirs):.0f} to {max(theirs):.0f} ms")
            early += sum(late < 0 for late in ours)
            early_in_stock += sum(late < 0 for late in theirs)
    row("Timers that fired early", Figure(early, "timers", f"rq-scheduler: {early_in_stock:,}"), goal=at_most(0))


if __name__ == "__main__":
    main()
