"""Dramatiq: a long prefetch, and a short pause between its polls of an empty queue."""

import os

import dramatiq
from dramatiq.brokers.redis import RedisBroker

from bench.peers import pipeline

NAME = "Dramatiq"
WORKER = f"dramatiq {__name__} --processes 1 --threads {pipeline.THREADS}"

os.environ.update(dramatiq_queue_prefetch="1000", dramatiq_worker_timeout="20")  # for the worker, which inherits them
dramatiq.set_broker(RedisBroker(url=pipeline.REDIS_URL))
deliver = dramatiq.actor(pipeline.deliver)


def enqueue(threads: list[str], batch: int) -> None:
    for thread in threads:
        deliver.send(thread, batch)
