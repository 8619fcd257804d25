"""A Worker's answer, under the ID of the message that gave it."""

from enum import StrEnum

from shunter.shared.records.base import Record

REPORT_LIMIT = 200_000
SUMMARY_LIMIT = 2_000


class Outcome(StrEnum):
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"


class Report(Record):
    kind = "report"

    session_id: str
    ticket_id: str
    at: float
    outcome: Outcome | None
    length: int  # before any cut
    summary: str
    text: str
