"""Detects a session that repeats the same tool calls. Polling with a wait is not a loop."""

from collections.abc import Sequence

from shunter.shared import ids
from shunter.shared.records.transcript import Compaction, Message, ModelStep, Prompt

WARN_AT = 4
STOP_AT = 3  # more, once the warning has been read
_LONGEST_CYCLE = 3
_KEPT = _LONGEST_CYCLE * (WARN_AT + STOP_AT)
_MOST_COMPACTIONS = 4


def with_steps(steps: Sequence[str], messages: Sequence[Message]) -> list[str]:
    """Adds to the recent steps, each as a hash of its calls and their results. A prompt or a pause starts afresh."""
    recent = list(steps)
    for message in messages:
        if isinstance(message, ModelStep) and message.calls and not any(call.pauses for call in message.calls):
            recent.append(ids.digest(*(call.fingerprint for call in message.calls), length=8))
        elif isinstance(message, Prompt | ModelStep):
            recent = []
    return recent[-_KEPT:]


def cycle(steps: Sequence[str], times: int) -> str | None:
    """Names the one to three steps that the session has just taken `times` times over, if it has."""
    for length in range(1, _LONGEST_CYCLE + 1):
        last = list(steps[-length:])
        if len(last) == length and list(steps[-length * times :]) == last * times:
            return min(last)
    return None


def with_compactions(between: Sequence[int], messages: Sequence[Message]) -> list[int]:
    """Counts the steps after each of the last compactions."""
    counts = list(between)
    for message in messages:
        if isinstance(message, Compaction):
            counts.append(0)
        elif isinstance(message, ModelStep) and counts:
            counts[-1] += 1
    return counts[-_MOST_COMPACTIONS:]


def compacts_in_vain(between: Sequence[int]) -> bool:
    """Tells whether each compaction has left room for a step or two at most."""
    return len(between) == _MOST_COMPACTIONS and max(between) <= 2
