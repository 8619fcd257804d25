"""Celery: a thread pool, no results or rate limits, and the long prefetch that suits short tasks."""

from celery import Celery

from bench.peers import pipeline

NAME = "Celery"
WORKER = (
    f"celery --app {__name__} worker --pool threads --concurrency {pipeline.THREADS} --loglevel warning"
    " --without-gossip --without-mingle --without-heartbeat"
)

app = Celery(broker=pipeline.REDIS_URL.replace("unix://", "redis+socket://"))
app.conf.update(
    task_acks_late=True, task_ignore_result=True, worker_disable_rate_limits=True, worker_prefetch_multiplier=128
)
deliver = app.task(pipeline.deliver)


def enqueue(threads: list[str], batch: int) -> None:
    with app.producer_or_acquire() as producer:
        for thread in threads:
            deliver.apply_async((thread, batch), producer=producer)
