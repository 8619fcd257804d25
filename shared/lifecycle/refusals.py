"""Lists on a ticket what its sandboxes have refused, and asks a person about each domain once."""

from collections.abc import Iterable

from shunter.shared.lifecycle import asks, attempts, tickets, waits
from shunter.shared.records.ask import Asked, AskKind
from shunter.shared.records.sandbox import Refusal
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.wait import Wait, WaitKind
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import Transition

_MOST_PATHS, _MOST_DOMAINS, _MOST_ASKED = 30, 30, 10


def note(ticket: Ticket, refusals: Iterable[Refusal]) -> list[Refusal]:
    """Lists them on the ticket, and gives the ticket's own entry for each that it has room for."""
    listed = {(it.option, it.subject): it for it in ticket.refusals}
    entries = []
    for refusal in refusals:
        is_domain = refusal.option == "allow_hosts"
        alike = sum((it.option == "allow_hosts") == is_domain for it in ticket.refusals)
        if (key := (refusal.option, refusal.subject)) not in listed and alike < (
            _MOST_DOMAINS if is_domain else _MOST_PATHS
        ):
            listed[key] = Refusal(option=refusal.option, subject=refusal.subject, askable=refusal.askable)
            ticket.refusals.append(listed[key])
        entries += [listed[key]] if key in listed else []
    return entries


def ask_about(tx: Transition, worker: Session, refusals: Iterable[Refusal]) -> bool:
    """Lists them, and asks about each new domain. Says whether any of them awaits an answer."""
    ticket = attempts.ticket_of(tx, worker)
    entries = note(ticket, refusals)
    for entry in entries:
        if entry.askable and not entry.asked and sum(it.asked for it in ticket.refusals) < _MOST_ASKED:
            entry.asked = True
            asked = Asked(
                id=entry.subject, session_id=worker.id, kind=AskKind.PERMISSION, text=f"connect to {entry.subject}"
            )
            ask = asks.put(tx, worker, asked, domain=entry.subject)
            worker.work.domain_asks.append(ask.id)
            tx.schedule(JobCall(Job.EXPIRE_ASK, (ask.id,)), at=tx.now + tx.options.watchdog.approval_seconds)
    return bool(worker.work.domain_asks) and any(entry.asked and entry.approved is None for entry in entries)


def hold_for_approval(tx: Transition, worker: Session, refusals: Iterable[Refusal]) -> bool:
    """Has an attempt whose setup or check failed wait, if a person may yet allow what that was refused."""
    if is_held := ask_about(tx, worker, refusals):
        text = f"its setup or a check needs a domain; waiting for an answer to {', '.join(worker.work.domain_asks)}"
        tickets.move(tx, attempts.ticket_of(tx, worker), Status.BLOCKED, text)
        waits.suspend(tx, worker, Wait(kind=WaitKind.DOMAIN, text=text))
    return is_held
