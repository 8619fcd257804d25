"""What stands in the way of upkeep, as Redis shows it."""

from shunter.shared.config.idle import IdleOptions
from shunter.shared.records.session import Role, Session
from shunter.shared.records.thread import Thread
from shunter.shared.rules.idle.agenda import Reason
from shunter.shared.rules.idle.history import Activity
from shunter.shared.rules.idle.record import LivePeriod, Upkeep
from shunter.shared.store import streams
from shunter.shared.store.reader import Store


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
