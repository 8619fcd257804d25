"""What a message says of where it is to go, and how it is to be worked on."""

from enum import StrEnum

from shunter.shared.records.base import Data

PLAN_AGENT = "plan"  # OpenCode's own, which nothing would ever end; it is taken to ask for the mode


class Mode(StrEnum):
    WORK = "work"
    PLAN = "plan"  # read-only, until a person approves the plan
    ASK = "ask"  # read-only, and the answer is all that comes of it


class Aim(Data):
    """Messages go in one batch only if this is the same for all of them."""

    ticket_id: str | None = None
    project: str | None = None
    directory: str | None = None
    mode: Mode | None = None
    model: str | None = None
    agent: str | None = None

    @property
    def place(self) -> str | None:
        return f"project {self.project}" if self.project else self.directory


class Resolved(Data):
    """The Workers that a message may go to, where only a look at its ticket or at the host could tell."""

    trigger_id: str
    workers: list[str]
