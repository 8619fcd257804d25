"""The Router, the Workers and what waits, at a glance."""

from collections import Counter
from collections.abc import Sequence

from shunter.shared.lifecycle import brake, hosts, slots
from shunter.shared.operations.caller import Caller
from shunter.shared.operations.failures import failed_jobs, unsent_replies
from shunter.shared.operations.wire import View, view
from shunter.shared.records import indexes
from shunter.shared.records.alert import Alert
from shunter.shared.records.ask import Ask
from shunter.shared.records.attempt import Attempt, Phase, Slots
from shunter.shared.records.installation import ONLY
from shunter.shared.records.router import MAIN, Router
from shunter.shared.records.session import Session
from shunter.shared.records.spend import Spend
from shunter.shared.records.ticket import Status
from shunter.shared.records.watch import Verdict
from shunter.shared.store import ledger
from shunter.shared.store.reader import Store

_UNFINISHED_SHOWN = {"router": 40, "operator": 200}
_ENDED_SHOWN = 20
_FAILURES_SHOWN = 5


def status(store: Store, caller: Caller) -> View:
    router = store.find(Router, caller.session.router if caller.session else MAIN)
    unfinished, ended = indexes.unfinished_workers(caller.scope), indexes.ended_workers(caller.scope)
    shown = store.listed(unfinished, _UNFINISHED_SHOWN[caller.name], newest_first=True)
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
    ) | ({} if caller.session else _for_the_operator(store, router))


def trigger_counts(store: Store, scope: str) -> tuple[int, int]:
    """How many no host has admitted yet, and how many were ever accepted."""
    routers = {MAIN, *store.listed(indexes.ROUTERS)} if scope == indexes.ANY else {scope}
    pending = sum(store.redis.zcard(store.keys.pending(router)) for router in routers)
    return pending, sum(int(count or 0) for count in store.redis.mget(map(store.keys.accepted, routers)))


def worker_views(store: Store, workers: Sequence[Session]) -> list[View]:
    attempts = store.get_all(Attempt, [worker.work.attempt_id for worker in workers])
    any_queued = any(attempt.phase is Phase.QUEUED for attempt in attempts)
    places = {attempt.id: place for place, attempt in enumerate(slots.queue(store) if any_queued else [], 1)}
    away = {name for name in {worker.host for worker in workers if worker.busy} if hosts.state(store, name).outage}
    return [
        _verdict(worker, worker.host in away)
        | view(
            session_id=worker.id,
            title=worker.title,
            threads=[worker.work.thread_id],
            state=worker.work.state,
            ticket_id=attempt.ticket_id,
            host=worker.host if attempt.phase is not Phase.QUEUED or worker.made else None,
            directory=worker.directory,
            phase=attempt.phase,
            reason=attempt.reason or None,
            place=places.get(attempt.id),
            changed_at=worker.work.changed_at,
        )
        for worker, attempt in zip(workers, attempts, strict=True)
    ]


def cost_view(spend: Spend) -> View:
    """A model with no price has tokens and no dollars: it is never shown as free."""
    priced = spend.dollars or not spend.unpriced_tokens
    return view(
        dollars=round(spend.dollars, 6) if priced else None,
        tokens=spend.tokens,
        unpriced_tokens=spend.unpriced_tokens or None,
        text=str(spend),
    )


def _verdict(session: Session, host_is_away: bool) -> View:
    if not (session.run.open or session.batches):
        return {}
    if host_is_away:
        return view(verdict=Verdict.HOST_UNREACHABLE, verdict_text="the host is unreachable; no stall is counted")
    return view(verdict=session.watch.verdict, verdict_text=session.watch.words or "working")


def host_views(store: Store) -> list[View]:
    running = Counter((store.find(Slots, ONLY) or Slots(id=ONLY)).holders.values())
    return [
        view(
            name=host.id,
            up=host.outage is None,
            outage=host.outage,
            drained=host.drained,
            running=running[host.id],
            max_workers=store.options.max_workers_on(host.id),
        )
        for host in (hosts.state(store, name) for name in store.options.host_names)
    ]


def worker_is_running(store: Store) -> bool:
    return any(store.redis.exists(process) for process in store.redis.smembers(store.keys.processes))


def trouble(store: Store) -> str | None:
    """What holds all work up, if anything does."""
    if brake.is_on(store):
        return brake.PAUSED
    if not worker_is_running(store):
        return "no `worker` process is running; start one with `shunter up`"
    cause: str | None = store.redis.get(store.keys.trouble)
    return cause


def _for_the_operator(store: Store, router: Router | None) -> View:
    today = ledger.read(store, store.keys.day_spend(ledger.day(store.now())))
    asks = store.get_all(Ask, store.listed(indexes.OPEN_ASKS, _UNFINISHED_SHOWN["operator"]))
    session = router and store.find(Session, router.session_id)
    return view(
        router_verdict=_verdict(session, bool(hosts.state(store, session.host).outage)).get("verdictText")
        if session
        else None,
        hosts=host_views(store),
        paused=brake.is_on(store),
        alerts=[view(id=a.id, at=a.at, text=a.text) for a in store.get_all(Alert, store.listed(indexes.OPEN_ALERTS))],
        approvals=[
            view(id=a.id, kind=a.asked.kind, text=a.asked.text, ticket_id=a.ticket_id, thread_id=a.thread_id, at=a.at)
            for a in asks
        ],
        today=view(total=cost_view(today[ledger.TOTAL]), routers=cost_view(today[ledger.ROUTERS])),
        queued_jobs=store.redis.llen(store.keys.queue),
        failed_jobs=store.redis.zcard(store.keys.failed_jobs),
        failures=failed_jobs(store, _FAILURES_SHOWN),
        unsent_replies=unsent_replies(store),
        dead_letters=store.redis.xlen(store.keys.dead_letters),
    )
