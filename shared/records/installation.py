"""The records that a namespace has one of."""

from shunter.shared.records.base import Record

ONLY = "only"
FORMAT = 1


class Installation(Record):
    kind = "installation"

    format: int
    seed: str  # keeps this installation's session IDs apart from another's on the same host
    api_token: str
    router_token: str
    prunings: int = 0


class WatchdogClock(Record):
    kind = "watchdog"

    due: float
    job_id: str | None = None


class IntakeCursor(Record):
    """Every read of the raw intake stream moves it, so two schedulers cannot both take the same entries."""

    kind = "intake-cursor"

    entry_id: str = ""
