"""Looks at all that is unfinished on a host, since events were missed or the host has restarted."""

from shunter.shared.lifecycle import hosts
from shunter.shared.lifecycle.sweeping import sweep
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import JobScope, job


@job(JobScope.HOST)
def catch_up(runtime: Runtime, host: str) -> None:
    def look_again(tx: Transition) -> None:
        hosts.mark_up(tx, host)
        tx.write("SET", tx.keys.host_connected(host), tx.now)
        sweep(tx, host, may_have_restarted=True)

    runtime.host.version()
    transact(runtime.store, look_again)
