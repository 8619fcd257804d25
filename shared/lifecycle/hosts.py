"""Which hosts are up, which one gets new work, and each one's clock."""

from collections import Counter
from collections.abc import Iterable

from shunter.shared.lifecycle import alerts
from shunter.shared.records.attempt import Slots
from shunter.shared.records.host import HostState
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


def state(store: Store, name: str) -> HostState:
    return store.find(HostState, name) or HostState(id=name)


def change(tx: Transition, name: str) -> HostState:
    return tx.find(HostState, name) or tx.add(HostState(id=name))


def mark_up(tx: Transition, name: str) -> None:
    host = change(tx, name)
    host.outage, host.down_seconds = None, 0
    alerts.clear(tx, f"host {name}")


def catch_up_on_all(tx: Transition) -> None:
    """Has everything that is unfinished looked at again, since what held it has gone."""
    for name in tx.options.host_names:
        tx.enqueue(Job.CATCH_UP, name)


def tick(tx: Transition, name: str, outage: str | None) -> HostState:
    """Once a watchdog round."""
    host = change(tx, name)
    if outage:
        host.down_seconds += _since_checked(tx, host) if host.outage else 0
        host.outage = outage
        alerts.fire(tx, f"host {name}", f"{outage}. Its work waits, and goes on when it is back.")
    else:
        host.awake += 0 if host.outage else _since_checked(tx, host)
        mark_up(tx, name)
    host.checked_at = tx.now
    return host


def awake_time(tx: Transition, name: str) -> float:
    """A clock that stands still while Shunter is not running, the machine sleeps or the host is away."""
    host = state(tx.store, name)
    return host.awake + _since_checked(tx, host)


def is_lost(store: Store, name: str) -> bool:
    """Down for so long that its work may go elsewhere."""
    host = state(store, name)
    return host.outage is not None and host.down_seconds >= store.options.host_down_seconds


def taking_work(store: Store, names: Iterable[str]) -> list[str]:
    return [name for name in names if not ((host := state(store, name)).outage or host.drained)]


def least_loaded(store: Store, names: Iterable[str], slots: Slots) -> str | None:
    """Of those with a free slot, by the share of its slots in use."""
    load = Counter(slots.holders.values())
    shares = {name: load[name] / store.options.max_workers_on(name) for name in names}
    return min((name for name, share in shares.items() if share < 1), key=shares.__getitem__, default=None)


def _since_checked(tx: Transition, host: HostState) -> float:
    return min(tx.now - host.checked_at, tx.options.watchdog.interval_seconds)
