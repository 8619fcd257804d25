"""A host's transcript in Shunter's terms. Its times are Unix seconds by the host's clock."""

from dataclasses import dataclass
from enum import StrEnum

from shunter.shared.records.base import Data


class Ending(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class FaultKind(StrEnum):
    PASSING = "passing"  # a rate limit, an overload or the network: trying again can help
    ACCOUNT = "account"  # the quota or the login: only a person can help
    PERMANENT = "permanent"


class Fault(Data):
    kind: FaultKind
    message: str


@dataclass(frozen=True)
class Message:
    """On its own, one that changes nothing about a run, such as a switch of model."""

    id: str
    at: float


@dataclass(frozen=True)
class Prompt(Message):
    text: str
    by_person: bool


@dataclass(frozen=True)
class ToolCall:
    name: str
    in_background: bool


@dataclass(frozen=True)
class ModelStep(Message):
    """One request to the model, with the tool calls that it made."""

    finished: bool
    is_answer: bool
    text: str
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Compaction(Message):
    finished: bool


@dataclass(frozen=True)
class Idle(Message):
    ending: Ending
    fault: Fault | None = None
