"""Stock RQ: the worker that does not fork, no results kept, and jobs enqueued in bulk."""

from redis import Redis
from rq import Queue

from bench.peers import pipeline

NAME = "RQ"
WORKER = f"rq worker --quiet --worker-class rq.SimpleWorker --serializer json --url {pipeline.REDIS_URL}"

_queue = Queue(connection=Redis.from_url(pipeline.REDIS_URL), serializer="json")


def enqueue(threads: list[str], batch: int) -> None:
    _queue.enqueue_many([Queue.prepare_data(pipeline.deliver, (thread, batch), result_ttl=0) for thread in threads])
