"""Queues the jobs that were waiting out an outage or a pause, once neither is in the way."""

from shunter.shared.errors import UnavailableError
from shunter.shared.lifecycle import failover, hosts, pause
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition, transact


def unpark(runtime: Runtime, host: str) -> None:
    store = runtime.store
    if not store.redis.exists(store.keys.parked(host)):
        return
    pause.check(store)
    try:
        runtime.host.version()
    except UnavailableError as error:
        outage = str(error)
        transact(store, lambda tx: _mark_down(tx, host, outage))
        raise
    transact(store, lambda tx: _release(tx, host))


def _mark_down(tx: Transition, host: str, outage: str) -> None:
    hosts.change(tx, host).outage = outage
    if len(tx.options.host_names) > 1:
        failover.requeue_untouched(tx, host)


def _release(tx: Transition, host: str) -> None:
    hosts.mark_up(tx, host)
    tx.enqueue(Job.ADMIT)
    for parked in tx.store.redis.smembers(tx.keys.parked(host)):
        call = JobCall.parse(parked)
        tx.write("SREM", tx.keys.parked(host), parked)
        tx.enqueue(call.job, *call.args)
