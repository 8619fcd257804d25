"""Git on the host's machine, as the shell scripts beside this file."""

import re
from functools import cache
from pathlib import Path

_SLUG_LENGTH = 40


@cache
def script(name: str) -> str:
    here = Path(__file__).parent
    return (here / "prelude.sh").read_text() + (here / f"{name}.sh").read_text()


def answers(output: str, key: str) -> list[str]:
    """The scripts answer in NUL-separated `key=value` fields, which git's own chatter cannot be taken for."""
    return [field.removeprefix(f"{key}=") for field in output.split("\0")[1:] if field.startswith(f"{key}=")]


def complaint(output: str) -> str:
    return " ".join(field for field in output.split("\0") if not re.match(r"\w+=", field)).strip()[-1000:]


def worktree_name(title: str, ticket_id: str, attempt_number: int) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:_SLUG_LENGTH].strip("-") or "ticket"
    return f"{slug}-{ticket_id[-6:]}" + (f"-{attempt_number}" if attempt_number > 1 else "")
