"""Acts on a message that answers Shunter's own question, as it is accepted. It goes to no session as a prompt."""

from collections.abc import Sequence

from shunter.shared.lifecycle import asks, attempts, mailing, spending, waits
from shunter.shared.records.ask import Ask, AskAnswer, AskKind
from shunter.shared.records.attempt import WorkerState
from shunter.shared.records.session import Session
from shunter.shared.records.trigger import Route, Stage, Trigger
from shunter.shared.rules.commands import ThreadCommand, command
from shunter.shared.store import receipts, streams
from shunter.shared.store.transition import Transition


def take(tx: Transition, trigger: Trigger, workers: Sequence[Session]) -> Session | None:
    """Acts on the trigger if it is an answer, and gives the Worker that it was for."""
    waiting = [worker for worker in workers if worker.work.state is WorkerState.IDLE or _asks_of(worker)]
    if not waiting:
        return None
    said = command(trigger.text)
    if said and said.verb == "grant":
        worker = next((worker for worker in waiting if _grant(tx, trigger, said, worker)), None)
    else:
        open_asks = [ask for w in waiting for ask in tx.get_all(Ask, _asks_of(w)) if not (ask.answer or ask.closed)]
        ask = _answer(tx, trigger, said, open_asks)
        worker = next((worker for worker in waiting if ask and worker.id == ask.worker_id), None)
    if worker:
        streams.add_owned_trigger(tx, trigger)
        link: receipts.Links = {"session_id": worker.id, "ticket_id": attempts.ticket_of(tx, worker).id}
        receipts.note(tx, [trigger.id], Stage.ROUTED, "taken as an answer", route=Route.WORKER, session_id=worker.id)
        receipts.note(tx, [trigger.id], Stage.READ, "by Shunter, for the Worker", **link)
        tx.get(Session, worker.id).work.answering.append(trigger.id)
    return worker


def _asks_of(worker: Session) -> list[str]:
    return worker.work.asks + worker.work.domain_asks


def _answer(tx: Transition, trigger: Trigger, said: ThreadCommand | None, open_asks: list[Ask]) -> Ask | None:
    by = trigger.author or trigger.source
    permissions = [ask for ask in open_asks if ask.asked.kind is AskKind.PERMISSION]
    meant = [ask for ask in (open_asks if said and said.ask else permissions) if said and said.ask in (None, ask.id)]
    if said and meant:
        if len(meant) > 1:
            _refuse(tx, trigger, f"Several requests are open; name one of {', '.join(ask.id for ask in meant)}.")
        elif _is_approver(tx, trigger):
            asks.answer(
                tx, meant[0], AskAnswer(granted=said.verb == "approve", text=said.reason, by=by, trigger_id=trigger.id)
            )
        return meant[0]
    question = next((ask for ask in open_asks if ask.asked.kind is AskKind.QUESTION), None)
    if question:
        asks.answer(tx, question, AskAnswer(granted=True, text=trigger.text, by=by, trigger_id=trigger.id))
    return question


def _grant(tx: Transition, trigger: Trigger, said: ThreadCommand, worker: Session) -> bool:
    ticket = attempts.ticket_of(tx, worker)
    if not spending.over_ticket_budget(tx, ticket):
        return False
    if _is_approver(tx, trigger):
        waits.grant(tx, ticket, said.dollars, by=str(trigger.author))
    return True


def _is_approver(tx: Transition, trigger: Trigger) -> bool:
    source = tx.options.sources.get(trigger.source)
    if source and trigger.author and trigger.author.casefold() in map(str.casefold, source.approvers):
        return True
    _refuse(tx, trigger, f"Only one of the approvers of the source {trigger.source!r} can answer that here.")
    return False


def _refuse(tx: Transition, trigger: Trigger, text: str) -> None:
    mailing.to_thread(tx, trigger.thread_id, text, [trigger.id])
