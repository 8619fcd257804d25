"""Taking and giving up the right to run."""

from shunter.shared.lifecycle import hosts, pause, provider_breaker, spending
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Attempt, Phase, Slots
from shunter.shared.records.installation import ONLY
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.trigger import Stage
from shunter.shared.rules import admission
from shunter.shared.store import receipts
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
    worker = tx.get(Session, attempt.session_id)
    worker.host = hosts.place(tx, attempt, _slots(tx))[0] or worker.host
    provider_breaker.take_probe(tx, worker)
    take(tx, attempt)
    return True


def take(tx: Transition, attempt: Attempt) -> None:
    slots, attempt.reason = _slots(tx), ""
    slots.holders[attempt.id] = tx.get(Session, attempt.session_id).host
    slots.source_served = _with_latest(slots.source_served, attempt.source, tx.now)
    slots.thread_served = _with_latest(slots.thread_served, attempt.thread_id, tx.now)
    if attempt.in_place:
        slots.directories[attempt.id] = attempt.directory
    attempt.phase = Phase.STARTING if tx.get(Session, attempt.session_id).needs_starting else Phase.RUNNING


def claim_directory(tx: Transition, attempt: Attempt) -> bool:
    """For an attempt that turns out to need the directory itself. If another has it, this one queues again."""
    attempt.in_place = True
    if why := admission.directory_in_use(attempt, _slots(tx)):
        release(tx, attempt, Phase.QUEUED, why)
        receipts.note(tx, tx.get(Ticket, attempt.ticket_id).triggers, Stage.WAITING, why)
        return False
    _slots(tx).directories[attempt.id] = attempt.directory
    return True


def release(tx: Transition, attempt: Attempt, phase: Phase, reason: str) -> None:
    attempt.phase, attempt.reason = phase, reason
    slots = _slots(tx)
    slots.holders.pop(attempt.id, None)
    # A run that waits for a person can go on at any moment, so its directory stays its own.
    if phase is Phase.ENDED or not tx.get(Session, attempt.session_id).work.asks:
        slots.directories.pop(attempt.id, None)
    tx.enqueue(Job.ADMIT)


def queue(store: Store) -> list[Attempt]:
    """The attempts that wait, in the order in which they will be tried."""
    queued = store.get_all(Attempt, store.listed(indexes.QUEUED_ATTEMPTS, _QUEUE_SEEN))
    return admission.in_turn(queued, store.find(Slots, ONLY) or Slots(id=ONLY)) if queued else []


def _obstacle(tx: Transition, attempt: Attempt) -> str | None:
    """The one rule that gates every start and every wake."""
    ticket = tx.get(Ticket, attempt.ticket_id)
    return (
        (pause.PAUSED if pause.is_on(tx.store) else None)
        or admission.unfinished_dependency(tx.get_all(Ticket, ticket.after))
        or spending.over_ticket_budget(tx, ticket)
        or account_obstacle(tx, tx.get(Session, attempt.session_id))
        or admission.directory_in_use(attempt, _slots(tx))
        or _no_host(tx, attempt)
    )


def _no_host(tx: Transition, attempt: Attempt) -> str | None:
    host, why_not = hosts.place(tx, attempt, _slots(tx))
    return None if host else why_not


def account_obstacle(tx: Transition, session: Session) -> str | None:
    """The part of the rule that holds a Router too."""
    return spending.over_day_budget(tx) or provider_breaker.obstacle(tx, session)


def _slots(tx: Transition) -> Slots:
    return tx.find(Slots, ONLY) or tx.add(Slots(id=ONLY))


def _with_latest(served: dict[str, float], name: str, at: float) -> dict[str, float]:
    return dict(sorted((served | {name: at}).items(), key=lambda item: item[1])[-_SERVED_KEPT:])
