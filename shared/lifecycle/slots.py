"""Taking and giving up the right to run."""

from shunter.shared.lifecycle import brake, lockouts, spending
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Attempt, Phase, Slots
from shunter.shared.records.installation import ONLY
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.rules import admission
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

_SERVED_KEPT = 50
_QUEUE_SEEN = 1000


def request(tx: Transition, attempt: Attempt) -> bool:
    """Queues the attempt, and admits it at once if nothing is in its way or ahead of it."""
    attempt.phase, attempt.queued_at = Phase.QUEUED, tx.now
    if not tx.store.count(indexes.QUEUED_ATTEMPTS) and admit(tx, attempt):
        return True
    attempt.reason = _obstacle(tx, attempt) or "others are ahead of it"
    tx.enqueue(Job.ADMIT)
    return False


def admit(tx: Transition, attempt: Attempt) -> bool:
    attempt.reason = _obstacle(tx, attempt) or ""
    if attempt.reason:
        return False
    lockouts.take_probe(tx, tx.get(Session, attempt.session_id))
    take(tx, attempt)
    return True


def take(tx: Transition, attempt: Attempt) -> None:
    slots, attempt.reason = _slots(tx), ""
    slots.holders = [*(holder for holder in slots.holders if holder != attempt.id), attempt.id]
    slots.source_served = _with_latest(slots.source_served, attempt.source, tx.now)
    slots.thread_served = _with_latest(slots.thread_served, attempt.thread_id, tx.now)
    attempt.phase = Phase.RUNNING if tx.get(Session, attempt.session_id).made else Phase.STARTING


def release(tx: Transition, attempt: Attempt, phase: Phase, reason: str) -> None:
    attempt.phase, attempt.reason = phase, reason
    slots = _slots(tx)
    if attempt.id in slots.holders:
        slots.holders.remove(attempt.id)
        tx.enqueue(Job.ADMIT)


def queue(store: Store) -> list[Attempt]:
    """The attempts that wait, in the order in which they will be tried."""
    queued = store.get_all(Attempt, store.listed(indexes.QUEUED_ATTEMPTS, _QUEUE_SEEN))
    return admission.in_turn(queued, store.find(Slots, ONLY) or Slots(id=ONLY)) if queued else []


def _obstacle(tx: Transition, attempt: Attempt) -> str | None:
    """The one rule that gates every start and every wake."""
    return (
        (brake.PAUSED if brake.is_on(tx.store) else None)
        or spending.over_ticket_budget(tx, tx.get(Ticket, attempt.ticket_id))
        or account_obstacle(tx, tx.get(Session, attempt.session_id))
        or admission.no_room(_slots(tx), max_workers=tx.options.max_workers)
    )


def account_obstacle(tx: Transition, session: Session) -> str | None:
    """The part of the rule that holds a Router too."""
    return spending.over_day_budget(tx) or lockouts.obstacle(tx, session)


def _slots(tx: Transition) -> Slots:
    return tx.find(Slots, ONLY) or tx.add(Slots(id=ONLY))


def _with_latest(served: dict[str, float], name: str, at: float) -> dict[str, float]:
    return dict(sorted((served | {name: at}).items(), key=lambda item: item[1])[-_SERVED_KEPT:])
