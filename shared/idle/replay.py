"""Past sessions, played again under each policy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from shunter.shared.idle.forecast import forecast
from shunter.shared.idle.history import Activity, History, ModelRequest, advanced
from shunter.shared.idle.learning import Kind, quiet_counter, return_counter
from shunter.shared.idle.plan import MOST_KEEP_ALIVES, SUMMARY_TOKENS, Plan, cost_plan, fixed_plan, rebuilding_price
from shunter.shared.idle.prior import PRIOR, Prior
from shunter.shared.idle.spans import QUIET_SECONDS
from shunter.shared.idle.terms import CacheTerms

POLICIES = ("nothing", "plugin", "fixed", "cost", "oracle")


@dataclass(frozen=True)
class IdlePeriod:
    """The time from one request's start to the next. A policy may see `history` and nothing else."""

    history: History
    seconds: float  # infinite when nobody came back
    reused_tokens: int  # the prefix that the next request had in common with this one


def bill(period: IdlePeriod, plan: Plan, terms: CacheTerms) -> float:
    last = period.history.last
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
        history = None
        for request, shared_tokens in self.requests:
            if history and (seconds := request.started_at - history.last.started_at) > longer_than:
                yield IdlePeriod(history, seconds, shared_tokens)
            history = advanced(history, request)
        if history:
            yield IdlePeriod(history, inf, 0)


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
            history, last = period.history, period.history.last
            idle = last.phase is Activity.IDLE
            choices: dict[str, Iterable[Plan]] = {
                "nothing": [Plan()],
                "plugin": [Plan(compact_at=last.response_seconds + self._idle_seconds if idle else None)],
                "fixed": [fixed_plan(last, self._terms, self._idle_seconds)],
                "cost": [cost_plan(last, self._terms, forecast(history, trace.kind, self._counters, prior))],
                "oracle": self._lapsing + self._compacting if idle else self._lapsing,
            }
            for policy, plans in choices.items():
                self.bills[policy] += min(bill(period, plan, self._terms) for plan in plans)
            self._learn(trace.kind, last.phase, period.seconds)

    def _learn(self, kind: Kind, phase: Activity, seconds: float) -> None:
        if seconds > QUIET_SECONDS:
            self._counters[quiet_counter(kind, phase)] += 1
            if seconds < inf:
                self._counters[return_counter(kind, phase, seconds)] += 1
