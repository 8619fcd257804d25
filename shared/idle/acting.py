"""Runs a session's upkeep timer: one keep-alive or compaction, if it is still wanted and the cache is still warm."""

from collections.abc import Callable
from dataclasses import dataclass

from shunter.shared import ids
from shunter.shared.config.sections import IdleOptions
from shunter.shared.errors import ShunterError
from shunter.shared.idle import accounts, decisions, planning, settings, timers
from shunter.shared.idle.agenda import Reason
from shunter.shared.idle.decisions import LogEvent
from shunter.shared.idle.records import Action, Activity, Kind, LivePeriod, Upkeep
from shunter.shared.lifecycle import pause, spending
from shunter.shared.opencode import caching
from shunter.shared.opencode.errors import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.session import Session
from shunter.shared.records.transcript import Message, ModelStep, Prompt
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, until_fresh


@dataclass(frozen=True)
class _Due:
    upkeep: Upkeep
    period: LivePeriod
    act: Action
    generation: int


def do_upkeep(runtime: Runtime, host: str, session_id: str, timer_name: str) -> None:
    if (known := runtime.store.find(Upkeep, session_id)) is None:
        return
    idle = settings.applying(runtime.store, is_shunters=known.owner_id is not None)
    logged_as = idle or runtime.options.idle
    try:
        if due := until_fresh(lambda: _look(runtime, session_id, timer_name, idle)):
            (_compact if due.act is Action.COMPACT else _keep_alive)(runtime, due, logged_as)
    except SessionGoneError:
        decisions.decide(runtime, logged_as, lambda tx: timers.forget(tx, session_id))


def _look(runtime: Runtime, session_id: str, timer_name: str, idle: IdleOptions | None) -> _Due | None:
    """Checks in Redis, then on the host, then in Redis again, that the timer's action is still wanted."""
    upkeep = decisions.decide(
        runtime, idle or runtime.options.idle, lambda tx: _if_wanted(tx, session_id, timer_name, idle)
    )
    if upkeep is None or idle is None:
        return None
    if upkeep.session_kind is Kind.ROUTER:
        # Without its tools, its prefix would be another.
        routers.prepare_router(runtime, runtime.store.get(Session, session_id))
    has_activity = _has_activity(runtime, upkeep)
    return decisions.decide(runtime, idle, lambda tx: _begin(tx, tx.as_loaded(upkeep), has_activity=has_activity))


def _if_wanted(tx: Transition, session_id: str, timer_name: str, idle: IdleOptions | None) -> Upkeep | None:
    upkeep = tx.find(Upkeep, session_id)
    if not (upkeep and (timer := upkeep.timer) and timer.name == timer_name):
        return None
    period = timers.remember(tx, upkeep).period
    assert period, "a timer is armed only for a period"
    if idle is None:
        _give_up(tx, upkeep, period, Reason.NOT_LOOKED_AFTER)
    elif timers.generation(tx.store, session_id) != timer.generation:
        decisions.note(tx, LogEvent.DISARMED, session_id, via="generation")
        if period.quiet is Activity.WAITING:
            tx.enqueue(Job.PLAN_UPKEEP, upkeep.host, session_id)  # the mail is read only when the wait ends
    elif not (period.is_open_to_upkeep and period.planned):
        decisions.note(tx, LogEvent.DISARMED, session_id, via="activity")
    elif reason := _in_the_way(tx, upkeep, period, idle):
        _give_up(tx, upkeep, period, reason)
    else:
        pause.check(tx.store)
        return upkeep
    upkeep.timer = None
    return None


def _begin(tx: Transition, upkeep: Upkeep, *, has_activity: bool) -> _Due | None:
    """Records the action that is about to be sent."""
    timer, period = upkeep.timer, timers.remember(tx, upkeep).period
    assert timer and period and period.agenda, "a timer is armed only for an agenda"
    upkeep.timer = None
    if has_activity or timers.generation(tx.store, upkeep.id) != timer.generation:
        decisions.note(tx, LogEvent.SKIPPED, upkeep.id, why="activity-during-lookup")
        period.agenda.acts = []  # the next settling brings a new agenda
        return None
    if _has_expired(tx, period):
        _give_up(tx, upkeep, period, Reason.CACHE_EXPIRED)
        return None

    act = period.agenda.acts[0][1]
    quiet_ms = round((tx.now - period.started_at - period.request.response_seconds) * 1000)
    if act is Action.KEEP_ALIVE:
        # It has no ID, so it is recorded and then sent. If this job dies in between, the period gets no more.
        del period.agenda.acts[0]
        period.pinging, period.keep_alives = True, period.keep_alives + 1
        accounts.keep_alive_sent(tx, upkeep, period, period.agenda)
        decisions.note(tx, LogEvent.KEEPALIVE, upkeep.id, idleMs=quiet_ms, number=period.keep_alives)
    else:
        # It has an ID, so the timer stands until the host has it, and a job that dies here is run again.
        upkeep.timer, period.compaction_id = timer, ids.message(upkeep.id, "compaction", period.step_id)
        decisions.note(tx, LogEvent.COMPACTING, upkeep.id, idleMs=quiet_ms)
    return _Due(upkeep, period, act, timer.generation)


def _in_the_way(tx: Transition, upkeep: Upkeep, period: LivePeriod, idle: IdleOptions) -> Reason | None:
    if _has_expired(tx, period):
        return Reason.CACHE_EXPIRED
    return planning.obstacle(tx.store, upkeep, period, idle) or (
        Reason.DAY_BUDGET if spending.over_day_budget(tx) else None
    )


def _has_expired(tx: Transition, period: LivePeriod) -> bool:
    assert period.agenda
    return tx.store.now() > period.warm_at + period.agenda.terms.last_chance_seconds


def _give_up(tx: Transition, upkeep: Upkeep, period: LivePeriod, reason: Reason) -> None:
    period.over = reason is not Reason.MAIL_WAITING
    decisions.skip(tx, upkeep.id, reason)


def _has_activity(runtime: Runtime, upkeep: Upkeep) -> bool:
    on_host, period = runtime.host.session(upkeep.id), upkeep.period
    if period and period.quiet is Activity.WAITING:
        new = on_host.since(upkeep.cursor)
        return upkeep.id not in runtime.host.active() or not all(_is_in_hand(m, period) for m in new)
    # In the order in which a prompt moves along.
    return bool(on_host.inbox() or upkeep.id in runtime.host.active() or on_host.since(upkeep.cursor))


def _is_in_hand(message: Message, period: LivePeriod) -> bool:
    return isinstance(message, ModelStep) and message.id == period.step_id and not message.finished


def _keep_alive(runtime: Runtime, due: _Due, idle: IdleOptions) -> None:
    assert due.period.agenda
    prompt = due.period.agenda.prompt or idle.warming_prompt or caching.WARMING_PROMPT
    sent_at = runtime.store.now()
    error_name = _failure_of(lambda: runtime.caches.keep_alive(due.upkeep.id, prompt))

    def record(tx: Transition) -> None:
        decisions.note(tx, LogEvent.KEEPALIVE_RESULT, due.upkeep.id, ok=not error_name, errorName=error_name)
        if not (found := _still_in(tx, due)):
            return
        upkeep, period = found
        period.pinging = False
        if error_name:
            period.over = True
            return
        period.kept_alive_at = sent_at
        if not period.planned:
            timers.plan_soon(tx, upkeep.host, upkeep.id, idle)
        elif period.agenda and period.agenda.acts and not period.over:
            timers.arm(tx, upkeep, period, due.generation, via="keepalive")

    decisions.decide(runtime, idle, record)


def _compact(runtime: Runtime, due: _Due, idle: IdleOptions) -> None:
    session_id, compaction_id = due.upkeep.id, due.period.compaction_id
    assert compaction_id

    error_name = _failure_of(lambda: runtime.caches.compact(session_id, compaction_id))

    def record(tx: Transition) -> None:
        decisions.note(tx, LogEvent.COMPACT_RESULT, session_id, ok=not error_name, errorName=error_name)
        if found := _still_in(tx, due):
            upkeep, period = found
            upkeep.timer, period.over = None, True

    decisions.decide(runtime, idle, record)
    if _prompt_came_first(runtime, due):  # after an error too, since only the answer may have been lost
        runtime.host.session(session_id).cancel(compaction_id)
        decisions.decide(runtime, idle, lambda tx: decisions.note(tx, LogEvent.COMPACTION_WITHDRAWN, session_id))


def _prompt_came_first(runtime: Runtime, due: _Due) -> bool:
    """Tells whether a prompt raced the compaction.

    The host has no "compact only if idle", so ours would run after it.
    """
    on_host = runtime.host.session(due.upkeep.id)
    inbox = on_host.inbox()
    if due.period.compaction_id not in inbox:
        return False
    has_mail = timers.generation(runtime.store, due.upkeep.id) != due.generation
    return has_mail or len(inbox) > 1 or any(isinstance(m, Prompt) for m in on_host.since(due.upkeep.cursor))


def _still_in(tx: Transition, due: _Due) -> tuple[Upkeep, LivePeriod] | None:
    """Gives the record and its period, or None once the session has come back."""
    upkeep = tx.find(Upkeep, due.upkeep.id)
    if upkeep and upkeep.period and upkeep.period.step_id == due.period.step_id:
        return timers.remember(tx, upkeep), upkeep.period
    return None


def _failure_of(request: Callable[[], None]) -> str | None:
    """Makes the request, and gives only the name of any error: a host's own words can quote the conversation."""
    try:
        request()
    except SessionGoneError:
        raise
    except ShunterError as error:
        return type(error).__name__
    return None
