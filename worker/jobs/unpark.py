"""Queues the jobs that were waiting for the host or the brake, once neither is in the way."""

from shunter.shared.lifecycle import brake
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Call
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job


@job()
def unpark(runtime: Runtime) -> None:
    if runtime.store.redis.exists(runtime.store.keys.parked):
        brake.check(runtime.store)
        runtime.host.version()
        transact(runtime.store, _release)


def _release(tx: Transition) -> None:
    for parked in tx.store.redis.smembers(tx.keys.parked):
        call = Call.parse(parked)
        tx.write("SREM", tx.keys.parked, parked)
        tx.enqueue(call.job, *call.args)
