"""`shunter pause`: one Redis key that holds deliveries, dispatches and upkeep while intake goes on."""

from shunter.shared.errors import UnavailableError
from shunter.shared.store.reader import Store

PAUSED = "Shunter is paused; `shunter resume` lets work go on"


def is_on(store: Store) -> bool:
    return store.value(store.keys.paused) is not None


def check(store: Store) -> None:
    """A job that meets the brake is parked, as for any outage, so that deleting the key is enough to resume."""
    if is_on(store):
        raise UnavailableError(PAUSED, code="paused")
