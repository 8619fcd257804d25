"""Derives a trigger's state from the steps of its receipt."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from shunter.shared.records.ticket import Status
from shunter.shared.records.trigger import Route, Stage, Step


class ReceiptState(StrEnum):
    WAITING = "waiting"
    WORKING = "working"
    ANSWERED = "answered"
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"
    DROPPED = "dropped"

    @property
    def over(self) -> bool:
        return self not in (ReceiptState.WAITING, ReceiptState.WORKING)


def current(steps: Sequence[Step]) -> Sequence[Step]:
    """Keeps the steps that still count. A trigger that was handed back starts afresh."""
    returns = [position for position, step in enumerate(steps) if step.stage is Stage.RETURNED]
    return steps[returns[-1] + 1 :] if returns else steps


def receipt_state(steps: Sequence[Step], tickets: Iterable[Status]) -> ReceiptState:
    """Derives the state. `steps` are the current ones, and `tickets` the states of those that they name."""
    routings = [position for position, step in enumerate(steps) if step.route]
    if not routings:
        return ReceiptState.WAITING
    routing, since = steps[routings[-1]], steps[routings[-1] :]
    if routing.route is Route.DROPPED:
        return ReceiptState.DROPPED
    if any(step.stage is Stage.FAILED for step in since):
        return ReceiptState.FAILED
    awaited = Stage.DECIDED if routing.route is Route.ROUTER else Stage.READ
    taken_up = any(
        step.stage is awaited and step.session_id in (None, routing.session_id or step.session_id) for step in since
    )
    states = set(tickets)
    if not taken_up or Status.IN_PROGRESS in states:
        return ReceiptState.WORKING
    if states & {Status.FAILED, Status.CANCELLED}:
        return ReceiptState.FAILED
    if states & {Status.BLOCKED, Status.OPEN}:
        return ReceiptState.BLOCKED
    return ReceiptState.DONE if Status.DONE in states else ReceiptState.ANSWERED
