"""Which host a Worker runs on. Once its session is made, it stays there."""

from shunter.shared.lifecycle import hosts
from shunter.shared.records.attempt import Attempt, Slots
from shunter.shared.records.router import Router
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


def place(tx: Transition, attempt: Attempt, slots: Slots) -> tuple[str | None, str]:
    """The host that the attempt can run on now, or else why there is none."""
    store, worker = tx.store, tx.get(Session, attempt.session_id)
    if worker.made:
        candidates = [worker.host]
    else:
        able = _able(store, tx.get(Ticket, attempt.ticket_id))
        candidates = hosts.taking_work(store, able)
        if not candidates:
            return None, f"no host that has its directory is taking work ({', '.join(able) or 'none has it'})"
    total = sum(map(tx.options.max_workers_on, candidates))
    return hosts.least_loaded(store, candidates, slots), f"all {total} Worker slots are in use (max_workers)"


def with_directory(store: Store, directory: str, router: str) -> list[str]:
    """A project is on the hosts that list it. Any other path was named for, and checked on, the Router's host."""
    if project := store.options.project_at(directory):
        return store.options.hosts_with(project)
    record = store.find(Router, router)
    return [store.get(Session, record.session_id).host] if record else store.options.host_names[:1]


def _able(store: Store, ticket: Ticket) -> list[str]:
    able = with_directory(store, ticket.directory, ticket.router)
    # Work that builds on another ticket's branch goes where that branch is, unless that host is lost.
    built_on = store.get_all(Ticket, ticket.builds_on)
    holding = [t.change.host for t in built_on if t.change and t.change.host in able]
    return [name for name in holding if not hosts.is_lost(store, name)][:1] or able
