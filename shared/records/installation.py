"""The records of a namespace as a whole, and of its hosts."""

from pydantic import Field

from shunter.shared.records.base import Record

ONLY = "only"
FORMAT = 2

DEFAULT_HOST = "default"


class Installation(Record):
    kind = "installation"

    format: int  # raised as a migration begins, so that no older process starts beside it
    migrating_from: int | None = None  # the last format that all the data has reached, until the migration ends
    seed: str  # keeps this installation's session IDs apart from another's on the same host
    api_token: str
    router_token: str
    prunings: int = 0

    @property
    def data_format(self) -> int:
        return self.migrating_from or self.format


class WatchdogClock(Record):
    kind = "watchdog"

    due: float
    job_id: str | None = None


class IntakeCursor(Record):
    """Every read of the raw intake stream moves it, so two schedulers cannot both take the same entries."""

    kind = "intake-cursor"

    entry_id: str = ""


class HostState(Record):
    kind = "host"

    outage: str | None = None
    down_seconds: float = 0  # counted only while Shunter runs, so that a sleeping laptop loses no host
    drained: bool = False
    directories: dict[str, str] = Field(default_factory=dict)  # each project's real path, by its path in the config
    checked_at: float = 0
    awake: float = 0  # seconds for which Shunter has run and reached it; stalls and deadlines count these
