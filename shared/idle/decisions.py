"""The decision log: a capped stream, and the same lines in a file. It never holds what was said, or a host's words."""

import json
import os
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from shunter.shared import ids
from shunter.shared.config.sections import IdleOptions
from shunter.shared.idle.agenda import Reason
from shunter.shared.logs import log
from shunter.shared.runtime import Runtime
from shunter.shared.store import counters
from shunter.shared.store.transition import Transition, transact

T = TypeVar("T")

KEPT = 10_000
ROTATE_AT_BYTES = 5 * 1024 * 1024
_LOCK_SECONDS = 0.5
_STARTED = ids.fresh("")


class LogEvent(StrEnum):
    LOADED = "loaded"
    DISPOSED = "disposed"
    OWNED = "owned"
    ARMED = "armed"
    DISARMED = "disarmed"
    SETTLE_IGNORED = "settle-ignored"
    SKIPPED = "skipped"
    COMPACTING = "compacting"
    COMPACT_RESULT = "compact-result"
    COMPACTION_SEEN = "compaction-seen"
    COMPACTION_WITHDRAWN = "compaction-withdrawn"
    KEEPALIVE = "keepalive"
    KEEPALIVE_RESULT = "keepalive-result"
    RETURNED = "returned"


def note(tx: Transition, event: LogEvent, session_id: str | None = None, **facts: object) -> None:
    entry = {
        "at": datetime.fromtimestamp(tx.now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "instance": ids.digest(_STARTED, os.getpid(), length=8),
        "pid": os.getpid(),
        "event": event,
        "sessionID": session_id,
        **facts,
    }
    line = json.dumps({name: value for name, value in entry.items() if value is not None})
    tx.write("XADD", tx.keys.decisions, "MAXLEN", "~", KEPT, "*", "line", line)
    counters.add(tx, counters.IDLE_DECISIONS, event)


def skip(tx: Transition, session_id: str, reason: Reason) -> None:
    if reason is Reason.CACHE_EXPIRED:
        note(tx, LogEvent.SKIPPED, session_id, why=reason)
    else:
        note(tx, LogEvent.SKIPPED, session_id, why="ineligible", reason=reason)


def decide(runtime: Runtime, idle: IdleOptions, decision: Callable[[Transition], T]) -> T:
    """Runs `transact`, and copies to the file what the committed transition has noted."""
    result, tx = transact(runtime.store, lambda tx: (decision(tx), tx))
    lines = [arguments[-1] for arguments in tx.pending("XADD", tx.keys.decisions)]
    if lines and (path := file_of(runtime, idle)):
        try:
            append(path, lines)
        except OSError as error:
            log.warning("cannot write the decision log %s: %s; check idle.log_file", path, error)
    return result


def announce(runtime: Runtime, idle: IdleOptions, event: LogEvent) -> None:
    if idle.policy != "off":
        decide(runtime, idle, lambda tx: note(tx, event, policy=idle.policy, sessions=idle.sessions))


def file_of(runtime: Runtime, idle: IdleOptions) -> Path | None:
    return None if idle.log_file is False else Path(idle.log_file or runtime.machine.home / "decisions.jsonl")


def append(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS, mode=0o600):
        if path.is_file() and path.stat().st_size >= ROTATE_AT_BYTES:
            path.replace(f"{path}.1")
        with open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(f"{line}\n" for line in lines)
