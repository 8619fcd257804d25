"""OpenCode's message shapes, turned into Shunter's."""

from typing import Any

from shunter.shared import ids
from shunter.shared.records.transcript import (
    Compaction,
    Ending,
    Fault,
    FaultKind,
    Idle,
    Message,
    ModelStep,
    Prompt,
    ToolCall,
)
from shunter.shared.text import one_line

_ACCOUNT_FAULTS = {
    f"provider.{name}"
    for name in ("auth", "quota", "budget-limit", "model-budget-limit", "free-limit", "go-limit", "chatgpt-limit")
}
_PASSING_FAULTS = {"provider.rate-limit", "provider.transport", "provider.internal", "provider.timeout"}


def parse(raw: dict[str, Any]) -> Message:
    message_id, at = raw["id"], raw["time"]["created"] / 1000
    match raw["type"]:
        case "user" | "synthetic":
            by_person = raw["type"] == "user" and not ids.is_our_message(message_id)
            return Prompt(message_id, at, _whole(raw["text"]), by_person)
        case "assistant":
            return ModelStep(
                message_id,
                at,
                finished="completed" in raw["time"],
                is_answer=raw.get("finish") == "stop",
                text=_whole("\n\n".join(part["text"] for part in raw["content"] if part["type"] == "text")).strip(),
                calls=tuple(_call(part) for part in raw["content"] if part["type"] == "tool"),
            )
        case "compaction":
            return Compaction(message_id, at, finished=raw["status"] != "running")
        case "idle":
            return Idle(message_id, at, Ending(raw["outcome"]), _fault(raw["error"]) if "error" in raw else None)
    return Message(message_id, at)


def _call(part: dict[str, Any]) -> ToolCall:
    state = part["state"]
    # A shell or subagent sent to the background is a completed call whose own status is still running.
    in_background = state["status"] == "completed" and state.get("metadata", {}).get("status") == "running"
    return ToolCall(part["name"], in_background)


def _fault(error: dict[str, Any]) -> Fault:
    # Anthropic reports an empty balance as an ordinary bad request.
    if error["type"] in _ACCOUNT_FAULTS or "credit balance" in error["message"]:
        kind = FaultKind.ACCOUNT
    elif error["type"] in _PASSING_FAULTS or error.get("status", 0) >= 500:
        kind = FaultKind.PASSING
    else:
        kind = FaultKind.PERMANENT
    return Fault(kind=kind, message=f"{one_line(_whole(error['message']), 300)} ({error['type']})")


def _whole(text: str) -> str:
    """JavaScript strings can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
