"""One host's part of a watchdog round. Each unfinished session's `sync` gives its verdict."""

from shunter.shared.errors import UnavailableError
from shunter.shared.lifecycle import failover, hosts
from shunter.shared.lifecycle.sweeping import sweep
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import JobScope, job


@job(JobScope.HOST)
def check_host(runtime: Runtime, name: str) -> None:
    store, outage = runtime.store, _outage(runtime)

    def check(tx: Transition) -> None:
        hosts.tick(tx, name, outage)
        if outage is None:
            sweep(tx, name)

    transact(store, check)
    if outage and hosts.is_lost(store, name):
        transact(store, lambda tx: failover.leave(tx, name))


def _outage(runtime: Runtime) -> str | None:
    try:
        runtime.host.version()
    except UnavailableError as error:
        return str(error)
    return None
