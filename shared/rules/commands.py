"""Parses the words with which a person answers Shunter, and not the Worker, on a thread."""

import re
from dataclasses import dataclass

_ASK_ID = r"(?:\s+`?(?P<ask>ask_[0-9a-f]+)`?)?"
_COMMANDS = (
    rf"(?P<verb>approve)d?{_ASK_ID}[.!]?",
    rf"(?P<verb>deny){_ASK_ID}(?:[\s:,.]+(?P<reason>.*))?",
    r"(?P<verb>grant)(?:\s+\$?(?P<dollars>(?=[0.]*[1-9])\d{1,6}(?:\.\d+)?))?[.!]?",
)
_LONGEST = 2_000


@dataclass(frozen=True)
class ThreadCommand:
    verb: str
    ask: str | None = None
    reason: str = ""
    dollars: float | None = None


def command(text: str) -> ThreadCommand | None:
    """Parses a command. An approval must be the whole message: "approve if it is safe" approves nothing."""
    if len(text) > _LONGEST:
        return None
    for pattern in _COMMANDS:
        if found := re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.DOTALL):
            parts = {name: value for name, value in found.groupdict().items() if value}
            dollars = float(parts["dollars"]) if "dollars" in parts else None
            return ThreadCommand(
                parts["verb"].lower(), parts.get("ask", "").lower() or None, parts.get("reason", ""), dollars
            )
    return None
