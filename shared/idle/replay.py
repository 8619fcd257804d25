"""Replays past sessions under each policy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple

from shunter.shared.idle.forecast import PRIOR, Prior, forecast, quiet_counter, quiet_seconds, return_counter
from shunter.shared.idle.plan import MOST_KEEP_ALIVES, SUMMARY_TOKENS, Plan, cost_plan, fixed_plan, rebuilding_price
from shunter.shared.idle.records import Activity, Kind, ModelRequest
from shunter.shared.idle.terms import CacheTerms

POLICIES = ("nothing", "plugin", "fixed", "cost", "oracle")


@dataclass(frozen=True)
class IdlePeriod:
    """Runs from one request's start to the next. A policy may see `request` and nothing else."""

    request: ModelRequest
    seconds: float  # infinite when nobody came back
    reused_tokens: int  # the prefix that the next request had in common with this one


def bill(period: IdlePeriod, plan: Plan, terms: CacheTerms) -> float:
    last = period.request
    compacted = plan.compact_at is not None and plan.compact_at < period.seconds
    sent = [at for at in (*plan.keep_alives, plan.compact_at) if at is not None and at < period.seconds]

    total = last_used_at = 0.0
    for at in sent:
        warm = at - last_used_at < terms.lifetime_seconds
        total += last.context_tokens * (terms.read if warm else terms.write)
        last_used_at = at

    wanted_tokens = period.reused_tokens
    if compacted:
        wanted_tokens = min(period.reused_tokens, last.static_tokens, last.context_tokens)
        total += terms.output * SUMMARY_TOKENS
        if conversation_tokens := period.reused_tokens - wanted_tokens:
            total += rebuilding_price(conversation_tokens, terms)
    if period.seconds - last_used_at >= terms.lifetime_seconds:
        total += (terms.write - terms.read) * wanted_tokens
    return total


class Recorded(NamedTuple):
    request: ModelRequest
    shared_tokens: int  # the prefix that it has in common with the request before


@dataclass(frozen=True)
class Trace:
    """One session's requests, in time order."""

    requests: list[Recorded]
    kind: Kind = Kind.PERSON

    def periods(self, longer_than: float) -> Iterator[IdlePeriod]:
        for (last, _), (request, shared_tokens) in pairwise(self.requests):
            if (seconds := request.started_at - last.started_at) > longer_than:
                yield IdlePeriod(last, seconds, shared_tokens)
        if self.requests:
            yield IdlePeriod(self.requests[-1].request, inf, 0)


class Replay:
    """Bills by policy. `cost` learns as it goes, so each trace is the past of those played after it."""

    def __init__(self, terms: CacheTerms) -> None:
        self.bills = dict.fromkeys(POLICIES, 0.0)
        self._terms = terms
        self._counters: Counter[str] = Counter()
        # The plugin's advice: 290 s for the five-minute cache, 3,300 s for the one-hour cache.
        self._idle_seconds = 290 if terms.lifetime_seconds <= 300 else terms.lifetime_seconds - 300
        deadlines = tuple(terms.deadline_seconds * n for n in range(1, MOST_KEEP_ALIVES + 2))
        self._lapsing = [Plan(deadlines[:n]) for n in range(MOST_KEEP_ALIVES + 1)]
        self._compacting = [Plan(deadlines[:n], deadlines[n]) for n in range(MOST_KEEP_ALIVES + 1)]

    def play(self, trace: Trace, prior: Prior = PRIOR) -> None:
        # With a real lifetime no policy acts within 200 s, and most periods are that short.
        for period in trace.periods(longer_than=min(200, self._terms.lifetime_seconds * 2 / 3)):
            last = period.request
            expected = forecast(trace.kind, last.phase, self._counters, self._terms.lifetime_seconds, prior)
            idle = last.phase is Activity.IDLE
            choices: dict[str, Iterable[Plan]] = {
                "nothing": [Plan()],
                "plugin": [Plan(compact_at=last.response_seconds + self._idle_seconds if idle else None)],
                "fixed": [fixed_plan(last, self._terms, self._idle_seconds)],
                "cost": [cost_plan(last, self._terms, expected)],
                "oracle": self._lapsing + self._compacting if idle else self._lapsing,
            }
            for policy, plans in choices.items():
                self.bills[policy] += min(bill(period, plan, self._terms) for plan in plans)
            self._learn(trace.kind, last.phase, period.seconds)

    def _learn(self, kind: Kind, phase: Activity, seconds: float) -> None:
        lifetime = self._terms.lifetime_seconds
        if seconds > quiet_seconds(lifetime):
            self._counters[quiet_counter(kind, phase)] += 1
            if seconds < inf:
                self._counters[return_counter(kind, phase, seconds, lifetime)] += 1
