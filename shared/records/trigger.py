"""One incoming message, and the steps of its receipt."""

from enum import StrEnum

from shunter.shared.records.base import Data, Record


class Route(StrEnum):
    ROUTER = "router"
    WORKER = "worker"
    DROPPED = "dropped"


class Trigger(Record):
    """Never changed once accepted."""

    kind = "trigger"

    source: str
    external_id: str | None = None
    thread_id: str
    author: str | None = None
    title: str | None = None
    directory: str | None = None  # the sender's working directory
    project: str | None = None
    direct: bool = False  # its sender wants no Router turn
    in_place: bool = False
    created_at: float
    accepted_at: float
    text: str


class Stage(StrEnum):
    ACCEPTED = "accepted"
    DROPPED = "dropped"
    WAITING = "waiting"
    ROUTED = "routed"
    BATCHED = "batched"
    DELIVERED = "delivered"
    READ = "read"
    RETURNED = "returned"
    TICKET = "ticket"
    DISPATCHED = "dispatched"
    REPORT = "report"
    CHECKED = "checked"
    REPLY = "reply"
    DECIDED = "decided"
    FAILED = "failed"


class Step(Data):
    at: float
    stage: Stage
    detail: str
    route: Route | None = None
    session_id: str | None = None
    ticket_id: str | None = None
    reply_id: str | None = None
