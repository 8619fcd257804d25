"""Forecasts when a quiet session will come back, if at all, from a prior and counters learnt by kind of session.

A period is counted when it goes quiet, and stands as one that never returns until it does. So nothing has to
declare it dead, and an open period or a lost count can only make upkeep spend less.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log

from shunter.shared.idle.records import Activity, Kind

# Seconds from the last request's start. They fall on the deadlines of the five-minute and one-hour caches.
# Stored counters are keyed by them.
EDGES = (285, 570, 855, 1140, 1710, 2280, 3420, 7200, 14400, 86400)
SPANS = tuple(pairwise(EDGES))

# A period that ends sooner than this costs nothing at any provider, so it teaches nothing.
QUIET_SECONDS = EDGES[0]


@dataclass(frozen=True)
class Prior:
    shares: Mapping[str, tuple[float, ...]]  # by phase: of quiet periods, those that end in each span
    keeps_context: float  # of returns, those that still want their context


# Printed by bench/fit_idle_prior.py. Fitted on 350 Claude Code conversations from the kv-cache-tester project
# (https://github.com/callanjfox/kv-cache-tester, Apache-2.0), recorded for research at WEKA.
PRIOR = Prior(
    shares={
        "idle": (0.238, 0.0935, 0.0751, 0.0864, 0.0482, 0.0864, 0.0567, 0.0269, 0.0425),
        "waiting": (0.3623, 0.2396, 0.0417, 0.0394, 0.037, 0.0556, 0.0127, 0.0035, 0.0023),
    },
    keeps_context=0.84,
)

# How many periods the prior counts for. It comes from people, so it says little about an idle Router or Worker.
_PRIOR_PERIODS = {
    Activity.IDLE: {Kind.PERSON: 50, Kind.ROUTER: 8, Kind.WORKER: 3},
    Activity.WAITING: {Kind.PERSON: 50, Kind.ROUTER: 30, Kind.WORKER: 30},
}
# The prior's waits include those of people who walked away. Shunter's own runs are seen through to their end.
_OWN_WAITS_THAT_RETURN = 0.97

_SHORTEST_REAL_LIFETIME = 300


@dataclass(frozen=True)
class Forecast:
    """Gives the chances of a return, once the period has gone quiet."""

    returns: tuple[float, ...]  # by span
    keeps_context: float
    lifetime_seconds: float | None = None

    def still_quiet_at(self, seconds: float) -> float:
        return 1 - sum(self.returns) + self.return_after(seconds)

    def return_after(self, seconds: float) -> float:
        """Spreads each span's returns evenly over the logarithm of time."""
        span = span_of(seconds, self.lifetime_seconds)
        start, end = _edges(self.lifetime_seconds)[span : span + 2]
        left = log(end / min(max(seconds, start), end)) / log(end / start)
        return left * self.returns[span] + sum(self.returns[span + 1 :])

    def return_with_context_after(self, seconds: float) -> float:
        return self.keeps_context * self.return_after(seconds)


def forecast(
    kind: Kind, phase: Activity, counters: Mapping[str, int], lifetime_seconds: float, prior: Prior = PRIOR
) -> Forecast:
    shares = learnt_shares(prior.shares[phase], counters, kind, phase)
    return Forecast(tuple(shares), prior.keeps_context, lifetime_seconds)


def learnt_shares(
    prior_shares: Sequence[float], counters: Mapping[str, int], kind: Kind, phase: Activity
) -> list[float]:
    """Gives the share of quiet periods that end in each span. What is left of 1 never returns, and is above 0."""
    if phase is Activity.WAITING and kind is not Kind.PERSON:
        prior_shares = [_OWN_WAITS_THAT_RETURN * share / sum(prior_shares) for share in prior_shares]
    returned = [counters.get(return_counter(kind, phase, end), 0) for _, end in SPANS]
    quiet = max(counters.get(quiet_counter(kind, phase), 0), sum(returned))
    weight = _PRIOR_PERIODS[phase][kind]
    return [(weight * share + count) / (weight + quiet) for share, count in zip(prior_shares, returned, strict=True)]


def quiet_counter(kind: Kind, phase: Activity) -> str:
    """Names the field to add 1 to, once, when a period has lasted `quiet_seconds`, whatever its plan is."""
    return f"{kind}:{phase}:quiet"


def return_counter(kind: Kind, phase: Activity, seconds: float, lifetime_seconds: float | None = None) -> str:
    """Names the field to add 1 to when a quiet period ends in a request, `seconds` after the last."""
    return f"{kind}:{phase}:back_by_{SPANS[span_of(seconds, lifetime_seconds)][1]}"


def quiet_seconds(lifetime_seconds: float | None) -> float:
    return _edges(lifetime_seconds)[0]


def span_of(seconds: float, lifetime_seconds: float | None = None) -> int:
    return min(max(bisect_left(_edges(lifetime_seconds), seconds) - 1, 0), len(SPANS) - 1)


def _edges(lifetime_seconds: float | None) -> Sequence[float]:
    """Shrinks the spans for a shorter lifetime than any provider's: a real one run fast, as in a test or a demo."""
    if not lifetime_seconds or lifetime_seconds >= _SHORTEST_REAL_LIFETIME:
        return EDGES
    speed = _SHORTEST_REAL_LIFETIME / lifetime_seconds
    return [edge / speed for edge in EDGES]
