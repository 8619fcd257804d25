"""One Worker's go at one ticket, and the slots that attempts compete for."""

from enum import StrEnum

from pydantic import Field

from shunter.shared.records import indexes
from shunter.shared.records.base import Record
from shunter.shared.records.ticket import Priority


class Phase(StrEnum):
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    VERIFYING = "verifying"
    WAITING = "waiting"
    ENDED = "ended"


class Attempt(Record):
    kind = "attempt"

    ticket_id: str
    thread_id: str
    source: str
    router: str
    session_id: str
    directory: str
    task: str
    priority: Priority
    created_at: float

    phase: Phase = Phase.QUEUED
    reason: str = ""  # why it is queued or waiting, or how it ended
    queued_at: float
    in_place: bool = False  # it edits the directory itself; known once the host has been asked
    reminded: bool = False
    claim: str | None = None  # the report that is being verified
    held_reports: list[str] = Field(default_factory=list)  # which the thread hears only with the result
    fix_rounds: int = 0

    def indexes(self) -> dict[str, float]:
        return {indexes.QUEUED_ATTEMPTS: self.queued_at} if self.phase is Phase.QUEUED else {}


class Slots(Record):
    """Every start reads and writes this record, so two starts cannot both take the last slot."""

    kind = "slots"

    holders: dict[str, str] = Field(default_factory=dict)  # the host of each attempt
    directories: dict[str, str] = Field(default_factory=dict)  # those being edited in place, by attempt
    source_served: dict[str, float] = Field(default_factory=dict)
    thread_served: dict[str, float] = Field(default_factory=dict)
