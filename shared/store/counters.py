"""Counts for /metrics. Each is written in the commit that it counts, so it is right whichever process commits."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import inf

from shunter.shared.records.mail import Mail
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition

ROUTED = "routed"
DELIVERED_WITHIN = "delivered-within"
IDLE_DECISIONS = "idle-decisions"

DELIVERY_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, inf)


def add(tx: Transition, counter: str, label: str, amount: int = 1) -> None:
    tx.write("HINCRBY", tx.keys.counters, f"{counter} {label}", amount)


def time_delivery(tx: Transition, mail: Iterable[Mail]) -> None:
    waits = (tx.now - item.accepted_at for item in mail if item.accepted_at)
    for bucket, amount in Counter(bisect_left(DELIVERY_SECONDS, wait) for wait in waits).items():
        add(tx, DELIVERED_WITHIN, str(DELIVERY_SECONDS[bucket]), amount)


def read(store: Store) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for field, amount in store.redis.hgetall(store.keys.counters).items():
        counter, _, label = field.partition(" ")
        found[counter][label] = int(amount)
    return found
