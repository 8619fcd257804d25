"""What a host's model data and config say about a session's prompt cache."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prices:
    """Dollars a token. `input` is above 0."""

    input: float
    read: float
    write: float
    output: float


@dataclass(frozen=True)
class Warming:
    """The host's own keep-alives: one each interval, until `duration_seconds` after a request's start."""

    interval_seconds: float
    duration_seconds: float
    prompt: str


@dataclass(frozen=True)
class CacheInfo:
    provider: str  # the maker's names, where the host has its own for them
    model: str
    prices: Prices | None = None
    lifetime_seconds: float | None = None
    warming: Warming | None = None
    compacts_elsewhere: bool = False  # with another model, which has nothing of the session in its cache
    subscription: bool = False
