"""Where a Worker works, and the evidence of what it did there."""

from enum import StrEnum

from pydantic import Field

from shunter.shared.records.base import Data, Record


class Worktree(Data):
    repository: str  # the user's checkout, which is never changed
    path: str
    branch: str
    head: str | None = None  # as Shunter last saw it; None until the worktree is made
    notes: list[str] = Field(default_factory=list)  # about how it started, for the first reply
    prunings: int = 0
    pruned: bool = False
    removing_until: float = 0  # stays set if its remover dies
    remover: str | None = None

    @property
    def may_be_on_disk(self) -> bool:
        return not self.pruned or bool(self.removing_until)


class Change(Data):
    """What one ticket did to a branch."""

    host: str
    repository: str
    branch: str
    base: str
    commit: str | None = None
    files: list[str] = Field(default_factory=list)
    file_count: int = 0


class Evidence(Data):
    command: str
    exit_status: int | None  # None if it ran out of time
    output: str
    commit: str | None
    at: float

    @property
    def passed(self) -> bool:
        return self.exit_status == 0


class Judgement(StrEnum):
    MET = "met"
    UNMET = "unmet"
    UNCLEAR = "unclear"


class Finding(Data):
    item: str
    judgement: Judgement
    reason: str


class HostCommand(Record):
    """A command that runs on the host while no job waits for it."""

    kind = "command"

    claimed_at: float
    starts: int = 1
    shell_id: str | None = None
    ended: bool = False
    exit_status: int | None = None
    output: str = ""
