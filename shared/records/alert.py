"""Alerts, which last for as long as something needs a person."""

from pydantic import Field

from shunter.shared.records import indexes
from shunter.shared.records.base import Data, Record


class Alert(Record):
    """An alert. Its ID names its cause, so one cause is one alert."""

    kind = "alert"

    at: float
    text: str
    open: bool = True

    def indexes(self) -> dict[str, float]:
        return {indexes.OPEN_ALERTS: self.at} if self.open else {}


class Lockout(Data):
    message: str
    probe_at: float
    prober: str | None = None  # the session that was let through to try
    is_default: bool  # sessions that name no model use this provider


class Lockouts(Record):
    """The providers whose quota is used up or whose login has expired."""

    kind = "lockouts"

    providers: dict[str, Lockout] = Field(default_factory=dict)
