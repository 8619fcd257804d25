"""Each ticket's activity log: bounded, expiring, and needed by nothing but those who watch.

A write is announced on the channel that has the log's name. That only wakes a watcher, who then reads the log.
"""

from collections.abc import Mapping, Sequence

from pydantic_core import to_json

from shunter.shared.records.activity import Activity, ActivityKind
from shunter.shared.store.connection import exchange, lua
from shunter.shared.store.keys import Keys
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

ENTRIES_KEPT = 1000
START = "0-0"  # the cursor before every entry

_KEPT_SECONDS = 24 * 3600
_MARK_SECONDS = 600  # far longer than one scheduler lags behind another


def note_progress(tx: Transition, ticket_id: str, text: str) -> None:
    for command in _writes(tx.keys, ticket_id, Activity(kind=ActivityKind.PROGRESS, text=text)):
        tx.write(*command)


def append_once(store: Store, ticket_id: str, entry: Activity, *, event: str, start: int = 0, end: int = 1) -> int:
    """Logs the piece of an event from `start` to `end`, if just `start` of it is logged. Gives how much now is."""
    mark, writes = store.keys.activity(f"mark:{event}"), to_json(_writes(store.keys, ticket_id, entry))
    return int(exchange(store.redis, ("EVAL", lua("activity"), 1, mark, start, end, _MARK_SECONDS, writes))[0])


def latest(store: Store, ticket_id: str, limit: int) -> dict[str, Activity]:
    """Reads the last entries by their cursors, oldest first."""
    found = store.redis.xrevrange(store.keys.activity(ticket_id), count=limit)
    return {cursor: Activity.model_validate_json(fields["entry"]) for cursor, fields in reversed(found)}


def after(store: Store, cursors: Mapping[str, str], limit: int | None = None) -> dict[str, dict[str, Activity]]:
    """Reads what follows each ticket's cursor, in one round trip. Tickets with nothing new are left out."""
    tickets = {store.keys.activity(ticket_id): ticket_id for ticket_id in cursors}
    found = store.redis.xread({key: cursors[ticket] for key, ticket in tickets.items()}, limit) if tickets else []
    return {
        tickets[key]: {cursor: Activity.model_validate_json(fields["entry"]) for cursor, fields in entries}
        for key, entries in found
    }


def cursor_at(seconds: float) -> str:
    """Gives the cursor before all that is logged from that time on."""
    return f"{int(seconds * 1000) - 1}-0"


def time_of(cursor: str) -> float:
    return int(cursor.partition("-")[0]) / 1000


def latest_calls(store: Store, ticket_ids: Sequence[str]) -> dict[str, str | None]:
    return dict(zip(ticket_ids, store.values([_call_key(store.keys, it) for it in ticket_ids]), strict=True))


def keys_of(keys: Keys, ticket_id: str) -> list[str]:
    return [keys.activity(ticket_id), _call_key(keys, ticket_id)]


def _call_key(keys: Keys, ticket_id: str) -> str:
    return keys.activity(f"call:{ticket_id}")


def _writes(keys: Keys, ticket_id: str, entry: Activity) -> list[list[str]]:
    log, seconds = keys.activity(ticket_id), str(_KEPT_SECONDS)
    writes = [
        ["XADD", log, "MAXLEN", str(ENTRIES_KEPT), "*", "entry", entry.model_dump_json(exclude_none=True)],
        ["EXPIRE", log, seconds],
        ["PUBLISH", log, ticket_id],
    ]
    if entry.tool:
        writes.append(["SET", _call_key(keys, ticket_id), f"{entry.tool} {entry.text}".strip(), "EX", seconds])
    return writes
