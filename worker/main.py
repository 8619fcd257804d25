"""The `worker` process."""

from importlib import import_module

from shunter.shared import process
from shunter.shared.store.jobs import Job
from shunter.worker.job import this_runtime
from shunter.worker.threaded import ThreadedWorker


def main() -> None:
    stopping, runtime = process.begin(), this_runtime()
    for job in Job:
        import_module(f"shunter.worker.jobs.{job}")
    process.freeze_what_is_loaded()
    if process.wait_for_redis(runtime, stopping):
        process.log.info("worker started on the queue %s", runtime.store.keys.queue_name)
        process.start_heartbeat(runtime, "worker", stopping)
        ThreadedWorker(runtime).run_until(stopping)
