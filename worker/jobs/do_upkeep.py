"""A session's upkeep timer: one keep-alive or one compaction, if it is still wanted and the cache is still warm."""

from collections.abc import Callable
from dataclasses import dataclass

from shunter.shared import ids
from shunter.shared.config.idle import Idle
from shunter.shared.errors import ShunterError
from shunter.shared.lifecycle import brake, spending
from shunter.shared.opencode import caching
from shunter.shared.opencode.client import SessionGoneError
from shunter.shared.records.session import Session
from shunter.shared.records.transcript import Message, ModelStep, Prompt
from shunter.shared.rules.idle.agenda import Reason
from shunter.shared.rules.idle.history import Phase
from shunter.shared.rules.idle.learning import Kind
from shunter.shared.rules.idle.record import Act, LiveStretch, Upkeep
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.upkeep import accounts, decisions, holds, settings, timers
from shunter.shared.upkeep.decisions import Event
from shunter.worker.job import Concerns, job
from shunter.worker.jobs.equip import ready


@dataclass(frozen=True)
class _Due:
    upkeep: Upkeep
    stretch: LiveStretch
    act: Act
    generation: int


@job(Concerns.HOST)
def do_upkeep(runtime: Runtime, host: str, session_id: str, timer_name: str) -> None:
    if (known := runtime.store.find(Upkeep, session_id)) is None:
        return
    idle = settings.applying(runtime.store, is_shunters=known.owner_id is not None)
    logged_as = idle or runtime.options.idle
    try:
        due = decisions.decide(runtime, logged_as, lambda tx: _due(runtime, tx, session_id, timer_name, idle))
        if due:
            (_compact if due.act is Act.COMPACT else _keep_alive)(runtime, due, logged_as)
    except SessionGoneError:
        decisions.decide(runtime, logged_as, lambda tx: timers.forget(tx, session_id))


def _due(runtime: Runtime, tx: Transition, session_id: str, timer_name: str, idle: Idle | None) -> _Due | None:
    upkeep = tx.find(Upkeep, session_id)
    if not (upkeep and (timer := upkeep.timer) and timer.name == timer_name):
        return None
    stretch = timers.remember(tx, upkeep).stretch
    assert stretch and stretch.agenda, "a timer is armed only for an agenda"
    upkeep.timer = None
    if idle is None:
        _give_up(tx, upkeep, stretch, Reason.NOT_LOOKED_AFTER)
        return None
    if timers.generation(tx.store, session_id) != timer.generation:
        decisions.note(tx, Event.DISARMED, session_id, via="generation")
        if stretch.quiet is Phase.WAITING:
            tx.enqueue(Job.PLAN_UPKEEP, upkeep.host, session_id)  # the mail is read only when the wait ends
        return None
    if reason := _in_the_way(tx, upkeep, stretch, idle):
        _give_up(tx, upkeep, stretch, reason)
        return None
    brake.check(tx.store)

    if upkeep.session_kind is Kind.ROUTER:
        # Without its tools, its prefix would be another.
        transact(runtime.store, lambda own: ready(runtime, own, own.get(Session, session_id)))
    if _has_stirred(runtime, upkeep, stretch) or timers.generation(tx.store, session_id) != timer.generation:
        decisions.note(tx, Event.SKIPPED, session_id, why="activity-during-lookup")
        stretch.agenda.acts = []  # the next settling brings a new agenda
        return None
    if _has_expired(tx, stretch):
        _give_up(tx, upkeep, stretch, Reason.CACHE_EXPIRED)
        return None

    act = stretch.agenda.acts[0][1]
    quiet_ms = round((tx.now - stretch.started_at - stretch.history.last.response_seconds) * 1000)
    if act is Act.KEEP_ALIVE:
        # It has no ID, so it is recorded and then sent. If this job dies in between, the stretch gets no more.
        del stretch.agenda.acts[0]
        stretch.pinging, stretch.keep_alives = True, stretch.keep_alives + 1
        accounts.keep_alive_sent(tx, upkeep, stretch, stretch.agenda)
        decisions.note(tx, Event.KEEPALIVE, session_id, idleMs=quiet_ms, number=stretch.keep_alives)
    else:
        # It has an ID, so the timer stands until the host has it, and a job that dies here is run again.
        upkeep.timer, stretch.compaction_id = timer, ids.message(session_id, "compaction", stretch.step_id)
        decisions.note(tx, Event.COMPACTING, session_id, idleMs=quiet_ms)
    return _Due(upkeep, stretch, act, timer.generation)


def _in_the_way(tx: Transition, upkeep: Upkeep, stretch: LiveStretch, idle: Idle) -> Reason | None:
    if _has_expired(tx, stretch):
        return Reason.CACHE_EXPIRED
    return holds.hold(tx.store, upkeep, stretch, idle) or (Reason.DAY_BUDGET if spending.over_day_budget(tx) else None)


def _has_expired(tx: Transition, stretch: LiveStretch) -> bool:
    assert stretch.agenda
    return tx.store.now() > stretch.warm_at + stretch.agenda.terms.last_chance_seconds


def _give_up(tx: Transition, upkeep: Upkeep, stretch: LiveStretch, reason: Reason) -> None:
    stretch.over = reason is not Reason.MAIL_WAITING
    decisions.skip(tx, upkeep.id, reason)


def _has_stirred(runtime: Runtime, upkeep: Upkeep, stretch: LiveStretch) -> bool:
    on_host = runtime.host.session(upkeep.id)
    if stretch.quiet is Phase.WAITING:
        new = on_host.since(upkeep.cursor)
        return upkeep.id not in runtime.host.active() or not all(_is_in_hand(m, stretch) for m in new)
    # In the order in which a prompt moves along.
    return bool(on_host.inbox() or upkeep.id in runtime.host.active() or on_host.since(upkeep.cursor))


def _is_in_hand(message: Message, stretch: LiveStretch) -> bool:
    return isinstance(message, ModelStep) and message.id == stretch.step_id and not message.finished


def _keep_alive(runtime: Runtime, due: _Due, idle: Idle) -> None:
    assert due.stretch.agenda
    prompt = due.stretch.agenda.prompt or idle.warming_prompt or caching.WARMING_PROMPT
    sent_at = runtime.store.now()
    error_name = _failure_of(lambda: caching.keep_alive(runtime.host.client, due.upkeep.id, prompt))

    def record(tx: Transition) -> None:
        decisions.note(tx, Event.KEEPALIVE_RESULT, due.upkeep.id, ok=not error_name, errorName=error_name)
        if not (found := _still_in(tx, due)):
            return
        upkeep, stretch = found
        stretch.pinging = False
        if error_name:
            stretch.over = True
            return
        stretch.kept_alive_at = sent_at
        if not stretch.planned:
            timers.look_soon(tx, upkeep.host, upkeep.id, idle)
        elif stretch.agenda and stretch.agenda.acts and not stretch.over:
            timers.arm(tx, upkeep, stretch, due.generation, via="keepalive")

    decisions.decide(runtime, idle, record)


def _compact(runtime: Runtime, due: _Due, idle: Idle) -> None:
    session_id, compaction_id = due.upkeep.id, due.stretch.compaction_id
    assert compaction_id

    error_name = _failure_of(lambda: caching.compact(runtime.host.client, session_id, compaction_id))

    def record(tx: Transition) -> None:
        decisions.note(tx, Event.COMPACT_RESULT, session_id, ok=not error_name, errorName=error_name)
        if found := _still_in(tx, due):
            upkeep, stretch = found
            upkeep.timer, stretch.over = None, True

    decisions.decide(runtime, idle, record)
    if _is_overtaken(runtime, due):  # after an error too, since only the answer may have been lost
        runtime.host.session(session_id).cancel(compaction_id)
        decisions.decide(runtime, idle, lambda tx: decisions.note(tx, Event.COMPACTION_WITHDRAWN, session_id))


def _is_overtaken(runtime: Runtime, due: _Due) -> bool:
    """The host has no "compact only if idle": behind a prompt that raced it, ours would run after that answer."""
    on_host = runtime.host.session(due.upkeep.id)
    inbox = on_host.inbox()
    if due.stretch.compaction_id not in inbox:
        return False
    has_mail = timers.generation(runtime.store, due.upkeep.id) != due.generation
    return has_mail or len(inbox) > 1 or any(isinstance(m, Prompt) for m in on_host.since(due.upkeep.cursor))


def _still_in(tx: Transition, due: _Due) -> tuple[Upkeep, LiveStretch] | None:
    """None once the session has come back."""
    upkeep = tx.find(Upkeep, due.upkeep.id)
    if upkeep and upkeep.stretch and upkeep.stretch.step_id == due.stretch.step_id:
        return timers.remember(tx, upkeep), upkeep.stretch
    return None


def _failure_of(request: Callable[[], None]) -> str | None:
    """The name only: a host's own words can quote the conversation."""
    try:
        request()
    except SessionGoneError:
        raise
    except ShunterError as error:
        return type(error).__name__
    return None
