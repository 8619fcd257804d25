"""One entry of a ticket's activity log."""

from enum import StrEnum

from shunter.shared.records.base import Data


class ActivityKind(StrEnum):
    TOOL = "tool"
    TEXT = "text"
    PROGRESS = "progress"  # a setup, check or review has begun
    # These are never logged. A watcher derives them from the ticket, or from its own connection.
    CHECK = "check"
    COST = "cost"
    STATUS = "status"
    TROUBLE = "trouble"


class Activity(Data):
    kind: ActivityKind
    text: str  # of a tool call, its argument
    tool: str | None = None
    step: str | None = None  # the model's response that it is part of
    subagent: bool | None = None
    ends: bool | None = None  # it is the last piece of its text
