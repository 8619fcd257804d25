"""The `worker` process."""

from shunter.shared import logs, process
from shunter.worker.job import this_runtime
from shunter.worker.threaded import ThreadedWorker


def main() -> None:
    stopping, runtime = process.begin(), this_runtime()
    process.freeze_what_is_loaded()
    if process.wait_for_redis(runtime, stopping):
        logs.log.info("worker started on the queue %s", runtime.store.keys.queue_name)
        process.start_heartbeat(runtime, "worker", stopping)
        ThreadedWorker(runtime).run_until(stopping)
