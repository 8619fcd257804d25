"""Decides why a session is quiet."""

from collections.abc import Sequence
from dataclasses import dataclass

from shunter.shared.records.session import Verdict
from shunter.shared.records.transcript import Fault, ToolCall


@dataclass(frozen=True)
class Symptoms:
    quiet_seconds: float = 0  # since its transcript or a subagent's last changed
    asking: bool = False
    retrying: Fault | None = None
    cut_off: bool = False
    looping: bool = False
    in_background: bool = False
    running_calls: Sequence[ToolCall] = ()


def judge(symptoms: Symptoms, stall_seconds: float) -> tuple[Verdict, str]:
    """Gives the verdict, and the same in plain words."""
    if symptoms.asking:
        return Verdict.ASKING, "waiting for a permission or an answer"
    if symptoms.cut_off:
        return Verdict.CUT_OFF, "its run was cut off by a restart of the host, and is being resumed"
    if symptoms.retrying:
        return Verdict.RETRYING, f"the provider is retrying: {symptoms.retrying.message}"
    if symptoms.looping:
        return Verdict.LOOPING, "it makes the same call and gets the same result, again and again"
    for call in symptoms.running_calls:
        if call.limit_seconds and symptoms.quiet_seconds < call.limit_seconds:
            return Verdict.IN_TOOL, f"inside {call.summary}, which may take {call.limit_seconds:g} s"
    if symptoms.quiet_seconds < stall_seconds:
        return Verdict.WORKING, "working"
    hung = symptoms.quiet_seconds >= 2 * stall_seconds
    words = f"no progress for over {stall_seconds * (2 if hung else 1):g} s, waiting on {_awaited(symptoms)}"
    return Verdict.HUNG if hung else Verdict.STALLED, words


def _awaited(symptoms: Symptoms) -> str:
    if symptoms.running_calls:
        return symptoms.running_calls[-1].summary
    return "work in the background" if symptoms.in_background else "the model"
