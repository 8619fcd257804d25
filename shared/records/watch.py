"""What the watchdog remembers of a session."""

from enum import StrEnum

from pydantic import Field

from shunter.shared.records.base import Data


class Verdict(StrEnum):
    WORKING = "working"
    IN_TOOL = "in-tool"
    ASKING = "asking"
    RETRYING = "retrying"
    HOST_UNREACHABLE = "host-unreachable"
    CUT_OFF = "cut-off"
    STALLED = "stalled"
    HUNG = "hung"
    LOOPING = "looping"


class Watch(Data):
    verdict: Verdict = Verdict.WORKING
    words: str = ""
    fingerprint: str = ""  # of the ends of its transcript and its subagents'
    progress_at: float = 0  # by the watchdog's clock
    alerted: bool = False  # of the present stall
    hangs: int = 0
    steps: list[str] = Field(default_factory=list)  # what each of its last steps called and got, hashed
    warned_of: list[str] = Field(default_factory=list)
