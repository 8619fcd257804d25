"""Counting what is spent, and the budgets on it."""

from collections.abc import Mapping

from shunter.shared.lifecycle import alerts, hosts
from shunter.shared.records.attempt import Attempt
from shunter.shared.records.session import Role, Session
from shunter.shared.records.spend import Spend
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.wait import Wait, WaitKind
from shunter.shared.rules import admission
from shunter.shared.store import ledger
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition


def count(tx: Transition, session: Session, totals: Mapping[str, Spend]) -> None:
    """Charges what the host's totals for a session and its subagents have grown by, so each token counts once."""
    for member, total in totals.items():
        new = total - session.counted.get(member, Spend())
        if new.tokens:
            session.counted[member] = total
            charge(tx, session, new)


def charge(tx: Transition, session: Session, spend: Spend) -> None:
    if not spend.dollars or tx.options.billing == "subscription":
        spend = spend.model_copy(update={"dollars": 0, "unpriced_tokens": spend.tokens})
    today = tx.keys.day_spend(ledger.day(tx.now))
    ledger.add(tx, today, ledger.TOTAL, spend)
    if session.role is Role.ROUTER:
        ledger.add(tx, today, ledger.ROUTERS, spend)
        return
    attempt = tx.get(Attempt, (session.review_part or session.work).attempt_id)
    ticket = tx.get(Ticket, attempt.ticket_id)
    ticket.spent += spend
    while ticket.subtask_of:
        ticket = tx.get(Ticket, ticket.subtask_of)
        ticket.spent_by_subtasks += spend
    project = hosts.project_at(tx.store, session.host, attempt.directory)
    ledger.add(tx, today, ledger.PROJECT + (project or attempt.directory), spend)
    ledger.add(tx, tx.keys.thread_spend(attempt.thread_id), ledger.TOTAL, spend)


def over_ticket_budget(tx: Transition, ticket: Ticket) -> Wait | None:
    if admission.exhausted(spent := ticket.spent + ticket.spent_before, _usual_for_ticket(tx) + ticket.granted):
        text = f"the ticket has reached its budget, at {spent}; `shunter grant {ticket.id}` continues it"
        return Wait(kind=WaitKind.TICKET_BUDGET, subject=ticket.id, text=text)
    return None


def over_day_budget(tx: Transition) -> Wait | None:
    spent, limit = _today(tx)
    if not admission.exhausted(spent, limit):
        return None
    why = f"today's budget has been reached, at {spent}; work goes on at midnight UTC, or after `shunter grant --day`"
    alerts.fire(tx, alerts.DAY_BUDGET, why)
    return Wait(kind=WaitKind.DAY_BUDGET, text=why)


def grant_ticket(tx: Transition, ticket: Ticket, dollars: float | None) -> None:
    usual = _usual_for_ticket(tx)
    ticket.granted += admission.grant(ticket.spent + ticket.spent_before, usual + ticket.granted, usual, dollars)
    tx.enqueue(Job.ADMIT)


def grant_day(tx: Transition, dollars: float | None) -> None:
    more = admission.grant(*_today(tx), _usual_for_day(tx), dollars)
    ledger.add(tx, tx.keys.day_spend(ledger.day(tx.now)), ledger.GRANTED, more)
    alerts.clear(tx, alerts.DAY_BUDGET)
    hosts.catch_up_on_all(tx)


def _today(tx: Transition) -> tuple[Spend, Spend]:
    """What has been spent, and what may be."""
    accounts = ledger.today(tx)
    return accounts[ledger.TOTAL], _usual_for_day(tx) + accounts[ledger.GRANTED]


def _usual_for_ticket(tx: Transition) -> Spend:
    return Spend(dollars=tx.options.budget.ticket_dollars, unpriced_tokens=tx.options.budget.ticket_tokens)


def _usual_for_day(tx: Transition) -> Spend:
    return Spend(dollars=tx.options.budget.day_dollars, unpriced_tokens=tx.options.budget.day_tokens)
