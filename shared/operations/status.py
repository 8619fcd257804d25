"""The Router, the Workers and what waits, at a glance."""

from collections.abc import Sequence

from shunter.shared.lifecycle import slots
from shunter.shared.operations.caller import Caller
from shunter.shared.operations.wire import View, view
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.router import MAIN, Router
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Status
from shunter.shared.store.reader import Store

_UNFINISHED_SHOWN = 200
_ENDED_SHOWN = 20


def status(store: Store, caller: Caller) -> View:
    router = store.find(Router, caller.session.router if caller.session else MAIN)
    unfinished, ended = indexes.unfinished_workers(caller.scope), indexes.ended_workers(caller.scope)
    shown = store.listed(unfinished, _UNFINISHED_SHOWN, newest_first=True)
    shown += store.listed(ended, _ENDED_SHOWN, newest_first=True)
    pending, triggers = trigger_counts(store, caller.scope)
    return view(
        router=router.session_id if router else None,
        pending=pending,
        triggers=triggers,
        workers=worker_views(store, store.get_all(Session, shown)),
        unfinished_workers=store.count(unfinished),
        ended_workers=store.count(ended),
        tickets={status: store.count(indexes.tickets(caller.scope, status)) for status in Status},
        trouble=trouble(store),
    ) | ({} if caller.session else _machinery(store))


def trigger_counts(store: Store, scope: str) -> tuple[int, int]:
    """How many no host has admitted yet, and how many were ever accepted."""
    routers = {MAIN, *store.listed(indexes.ROUTERS)} if scope == indexes.ANY else {scope}
    pending = sum(store.redis.zcard(store.keys.pending(router)) for router in routers)
    return pending, sum(int(count or 0) for count in store.redis.mget(map(store.keys.accepted, routers)))


def worker_views(store: Store, workers: Sequence[Session]) -> list[View]:
    attempts = store.get_all(Attempt, [worker.work.attempt_id for worker in workers])
    any_queued = any(attempt.phase is Phase.QUEUED for attempt in attempts)
    places = {attempt.id: place for place, attempt in enumerate(slots.queue(store) if any_queued else [], 1)}
    return [
        view(
            session_id=worker.id,
            title=worker.title,
            threads=[worker.work.thread_id],
            state=worker.work.state,
            ticket_id=attempt.ticket_id,
            directory=worker.directory,
            phase=attempt.phase,
            reason=attempt.reason or None,
            place=places.get(attempt.id),
            changed_at=worker.work.changed_at,
        )
        for worker, attempt in zip(workers, attempts, strict=True)
    ]


def trouble(store: Store) -> str | None:
    """What holds all work up, if anything does."""
    if not any(store.redis.exists(process) for process in store.redis.smembers(store.keys.processes)):
        return "no `worker` process is running; start one with `shunter up`"
    cause: str | None = store.redis.get(store.keys.trouble)
    return cause


def _machinery(store: Store) -> View:
    return view(
        queued_jobs=store.redis.llen(store.keys.queue),
        failed_jobs=store.redis.zcard(store.keys.failed_jobs),
        dead_letters=store.redis.xlen(store.keys.dead_letters),
    )
