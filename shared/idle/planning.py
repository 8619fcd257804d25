"""Reads what is new in a session's transcript, and leaves it the one timer that its policy wants, or none."""

import time
from dataclasses import replace
from functools import lru_cache

from shunter.shared.config.sections import IdleOptions
from shunter.shared.idle import accounts, decisions, following, returns, settings, timers
from shunter.shared.idle.agenda import Policy, Reason, make_agenda
from shunter.shared.idle.decisions import LogEvent
from shunter.shared.idle.records import Activity, Kind, LivePeriod, Upkeep
from shunter.shared.lifecycle import mailing
from shunter.shared.opencode.caching import PromptCaches
from shunter.shared.opencode.errors import DirectoryGoneError, SessionGoneError
from shunter.shared.records.cache_info import CacheInfo
from shunter.shared.records.session import Role, Session
from shunter.shared.records.thread import Thread
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

_FIRST_LOOK_MESSAGES = 50
_CACHE_INFO_TRUSTED_SECONDS = 30


def plan_upkeep(runtime: Runtime, host: str, session_id: str) -> None:
    idle: IdleOptions | None = None
    try:
        known = runtime.store.find(Upkeep, session_id) or _meet(runtime, session_id)
        if idle := settings.applying(runtime.store, is_shunters=known.owner_id is not None):
            decisions.decide(runtime, idle, lambda tx: _plan(runtime, tx, known, idle))
    except SessionGoneError:
        decisions.decide(runtime, idle or runtime.options.idle, lambda tx: timers.forget(tx, session_id))


def _meet(runtime: Runtime, session_id: str) -> Upkeep:
    member: str | None = session_id
    is_child = False
    while member and not (owner := runtime.store.find(Session, member)):
        member = runtime.host.session(member).info().parent_id
        is_child |= member is not None
    # A subagent, like a Worker, is seldom spoken to once it has answered.
    kind = Kind.WORKER
    if not is_child and (owner is None or owner.role is Role.ROUTER):
        kind = Kind.ROUTER if owner else Kind.PERSON
    return Upkeep(id=session_id, host=runtime.host_name, session_kind=kind, owner_id=member, is_child=is_child)


def _plan(runtime: Runtime, tx: Transition, known: Upkeep, idle: IdleOptions) -> None:
    generation = timers.generation(tx.store, known.id)  # before the look, so that mail during it makes the timer stale
    if (upkeep := tx.find(Upkeep, known.id)) is None:
        upkeep = known.model_copy()
        decisions.note(tx, LogEvent.OWNED, upkeep.id, kind=upkeep.session_kind)
    timers.remember(tx, upkeep)
    if _catch_up(runtime, tx, upkeep, idle) and upkeep.owner_id != upkeep.id:
        mailing.cancel_timers(tx, upkeep.id)  # as `sync` does for Shunter's own
        timers.remember(tx, upkeep)
        generation += 1

    period = upkeep.period
    if period is None or period.quiet is None or period.over:
        timers.disarm(tx, upkeep, via="activity")
        return
    if period.pinging:
        return
    if reason := obstacle(tx.store, upkeep, period, idle):
        timers.disarm(tx, upkeep, via=reason)
        if reason is not Reason.MAIL_WAITING:
            period.over = True
            decisions.skip(tx, upkeep.id, reason)
        return
    is_new = not period.planned
    if is_new:
        timers.disarm(tx, upkeep, via="activity")
        _draw_up(runtime, tx, upkeep, period, idle)
    if period.agenda and period.agenda.acts and not (upkeep.timer and upkeep.timer.generation == generation):
        timers.arm(tx, upkeep, period, generation, via=period.via if is_new else "still-quiet")


def _catch_up(runtime: Runtime, tx: Transition, upkeep: Upkeep, idle: IdleOptions) -> bool:
    """Whether the session has moved on."""
    on_host, cursor = runtime.host.session(upkeep.id), upkeep.cursor
    asked_in = upkeep.period
    messages = on_host.since(cursor) if cursor else on_host.latest(_FIRST_LOOK_MESSAGES)
    for news in following.follow(upkeep, messages):
        # What a first look shows is the past: from before upkeep, or accounted for before its record expired.
        if cursor or asked_in:
            _record(tx, upkeep, news, idle)
    if asked_in and asked_in.compaction_id and upkeep.cursor != cursor:
        # Overtaken, and the job that asked has died before it could take it back.
        on_host.cancel(asked_in.compaction_id)
        asked_in.compaction_id = None
    return upkeep.cursor != cursor


def _record(tx: Transition, upkeep: Upkeep, news: following.Observation, idle: IdleOptions) -> None:
    match news:
        case following.Returned(period, at):
            returns.count_return(tx, upkeep, period, at, idle.cache_ttl_seconds)
        case following.Billed():
            accounts.came_back(tx, upkeep, news)
        case following.SettledForNothing():
            decisions.note(tx, LogEvent.SETTLE_IGNORED, upkeep.id)
        case following.Compacted(compacted, compaction, by_upkeep):
            spend = compaction.spend
            decisions.note(
                tx,
                LogEvent.COMPACTION_SEEN,
                upkeep.id,
                by="plugin" if by_upkeep else "other",
                ok=not compaction.failed,
                promptTokens=spend and spend.prompt_tokens,
                cachedTokens=spend and spend.cached_tokens,
            )
            if by_upkeep and compacted:
                accounts.compaction_done(tx, compacted, compaction)


def _draw_up(runtime: Runtime, tx: Transition, upkeep: Upkeep, period: LivePeriod, idle: IdleOptions) -> None:
    counters = returns.counters(tx, upkeep, period)
    returns.count_open(tx, upkeep, period, idle.cache_ttl_seconds)
    period.planned = True
    if period.agenda:
        period.agenda.acts = []
    if idle.policy == "fixed" and period.quiet is Activity.WAITING:
        return
    try:
        directory = runtime.host.session(upkeep.id).info().directory
        cache_info = _cache_info(runtime.caches, directory, period.model, time.time() // _CACHE_INFO_TRUSTED_SECONDS)
    except DirectoryGoneError:
        decisions.skip(tx, upkeep.id, Reason.DIRECTORY_GONE)
        return
    policy = Policy(
        fixed_after_seconds=idle.idle_seconds if idle.policy == "fixed" else None,
        lifetime_seconds=idle.cache_ttl_seconds,
        subscription=tx.options.billing == "subscription",
        keep_alives=idle.keep_alives,
        keep_alives_miss=accounts.keep_alives_miss(tx.store, period.model),
    )
    if upkeep.is_child:
        cache_info = replace(cache_info, warming=None)  # the host warms none
    period.agenda, reason = make_agenda(period, upkeep.session_kind, counters, cache_info, policy)
    if reason:
        decisions.skip(tx, upkeep.id, reason)


@lru_cache(maxsize=256)
def _cache_info(caches: PromptCaches, directory: str, model: str, _period: float) -> CacheInfo:
    return caches.info(directory, model)


def obstacle(store: Store, upkeep: Upkeep, period: LivePeriod, idle: IdleOptions) -> Reason | None:
    if upkeep.is_child and not idle.include_subagents:
        return Reason.SUBAGENT
    # Not through the transition: upkeep must never make a delivery decide again.
    owner = store.find(Session, upkeep.owner_id) if upkeep.owner_id else None
    if owner is None:
        return None
    if owner.retired or owner.gone or owner.role is Role.REVIEWER:
        return Reason.RETIRED
    # Mail does not end a wait: it is read when the tool returns, and wants the cache then.
    if period.quiet is Activity.IDLE and not upkeep.is_child and _has_mail(store, owner):
        return Reason.MAIL_WAITING
    return None


def _has_mail(store: Store, session: Session) -> bool:
    if session.batches or store.redis.xlen(store.keys.mail(session.mailbox)):
        return True
    if session.role is Role.ROUTER:
        return bool(store.redis.exists(store.keys.waiting_threads(session.router)))
    thread = store.get(Thread, session.work.thread_id)
    is_addressee = thread.workers[-1:] == [session.id] and not thread.taken
    return is_addressee and bool(thread.returned or streams.waiting_triggers(store, thread))
