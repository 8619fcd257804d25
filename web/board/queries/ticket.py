"""Reads all that is known of one ticket."""

import shlex

from shunter.shared.operations import tickets
from shunter.shared.operations.attention import needs_of
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.records.ask import Ask
from shunter.shared.records.session import Session
from shunter.shared.records.thread import ThreadReply
from shunter.shared.records.ticket import Report, Ticket
from shunter.shared.runtime import Runtime
from shunter.shared.store.reader import Store
from shunter.shared.text import without_logins
from shunter.shared.wire import View, view
from shunter.web.board.queries.cards import cards

_REPLIES_SEEN = 50


def whole_ticket(runtime: Runtime, name: str) -> View:
    store = runtime.store
    found = tickets.detail(store, OPERATOR, name)
    ticket = store.get(Ticket, found["id"])
    found |= cards(store, [ticket])[0]
    if not found["attempts"]:
        return found
    worker = store.get(Session, found["attempts"][-1]["sessionID"])
    asks = [ask for ask in store.get_all(Ask, worker.work.asks) if ask.ticket_id == ticket.id and not ask.answer]
    return found | view(
        needs_you=[need for need in needs_of(store, [ticket]) if "how" in need],
        report=_report(store, ticket, worker),
        approvals=[view(id=ask.id, kind=ask.asked.kind, text=ask.asked.text, at=ask.at) for ask in asks],
        session=_command_to_open(runtime, worker) if worker.made and not worker.gone else None,
    )


def _command_to_open(runtime: Runtime, worker: Session) -> str:
    url = runtime.at(worker.host).machine.opencode_url if worker.host in runtime.options.host_names else None
    server = ["--server", without_logins(url)] if url else []
    return shlex.join(["opencode", *server, "--session", worker.id])


def _report(store: Store, ticket: Ticket, worker: Session) -> str | None:
    """Finds the ticket's report.

    A Worker keeps only its last; if it has gone on to another ticket, the thread has this.
    """
    report = store.find(Report, worker.work.report_id) if worker.work.report_id else None
    if report is None or report.ticket_id == ticket.id:
        return report.text if report else None
    if not ticket.status.final:
        return None
    ended = next(move.at for move in ticket.history if move.status.final)
    outbox = store.keys.outbox(ticket.thread_id)
    entries = store.redis.xrevrange(outbox, round((ended + 5) * 1000), count=_REPLIES_SEEN)
    replies = store.get_all(ThreadReply, [entry["reply"] for _, entry in entries])
    return next((reply.text for reply in replies if reply.ticket_id == ticket.id), None)
