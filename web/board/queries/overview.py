"""Reads what needs a person, and the newest tickets in each state."""

from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.status import status, trouble
from shunter.shared.records import indexes
from shunter.shared.records.attempt import Phase
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.wait import WaitKind
from shunter.shared.rules.addresses import NEWS_THREAD
from shunter.shared.store.reader import Store
from shunter.shared.wire import View, view
from shunter.web.board.queries.cards import cards, over_budget
from shunter.web.board.queries.messages import waiting

_CARDS_A_COLUMN = 8
_COLUMNS = {
    "Open": [Status.OPEN],
    "In progress": [Status.IN_PROGRESS],
    "Blocked": [Status.BLOCKED],
    "Done": [Status.DONE],
    "Not done": [Status.FAILED, Status.CANCELLED, Status.SUPERSEDED],
}


def overview(store: Store) -> View:
    """Reads all that `status` gives, and more."""
    found = status(store, OPERATOR)
    workers = found["workers"]
    tickets_by_worker = {worker["sessionID"]: worker["ticketID"] for worker in workers}
    for alert in found["alerts"]:
        cause, _, subject = alert["id"].partition(" ")
        alert |= view(cause=cause, ticket_id=tickets_by_worker.get(subject))
    for reply in found["unsentReplies"]:
        reply["isNews"] = reply["threadID"] == NEWS_THREAD
    held = over_budget(store, [worker["ticketID"] for worker in workers if worker["phase"] is Phase.QUEUED])
    host_has_alert = any(alert["cause"] == "host" for alert in found["alerts"])
    if host_has_alert and (wait := trouble(store)) and wait.kind is WaitKind.HOST:
        found.pop("trouble", None)  # the alert says the same
    return found | view(
        needs_you=[need for need in found["needsYou"] if need["ticketID"] not in held],
        over_budget=cards(store, store.get_all(Ticket, held)),
        waiting=waiting(store, 1),
        columns=[_column(store, name, states, found["tickets"]) for name, states in _COLUMNS.items()],
    )


def _column(store: Store, name: str, states: list[Status], counts: dict[Status, int]) -> View:
    lists = (store.listed(indexes.tickets(status=state), _CARDS_A_COLUMN, newest_first=True) for state in states)
    tickets = store.get_all(Ticket, [ticket_id for listed in lists for ticket_id in listed])
    tickets.sort(key=lambda ticket: ticket.opened_at, reverse=True)
    return view(
        name=name,
        counts={state: counts[state] for state in states},
        total=sum(counts[state] for state in states),
        cards=cards(store, tickets[:_CARDS_A_COLUMN]),
    )
