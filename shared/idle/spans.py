"""The spans of time into which returns are sorted. Stored counters are keyed by these edges."""

from bisect import bisect_left
from itertools import pairwise
from math import log

# Seconds from the last request's start. They fall on the deadlines of the five-minute and one-hour caches.
EDGES = (285, 570, 855, 1140, 1710, 2280, 3420, 7200, 14400, 86400)
SPANS = tuple(pairwise(EDGES))

# A period that ends sooner than this costs nothing at any provider, so it teaches nothing.
QUIET_SECONDS = EDGES[0]
USUAL_RETURN_SECONDS = 900

# Each span's middle, as a log ratio to the usual return. Capped, or the few overnight returns would steer the fit.
LATENESS = tuple(min(log(start * end) / 2 - log(USUAL_RETURN_SECONDS), 2.0) for start, end in SPANS)

_SHORTEST_REAL_LIFETIME = 300


def speed_of(lifetime_seconds: float | None) -> float:
    """A shorter lifetime than any provider's is a real one run fast, as in a test or a demo."""
    return max(1.0, _SHORTEST_REAL_LIFETIME / (lifetime_seconds or _SHORTEST_REAL_LIFETIME))


def span_of(seconds: float) -> int:
    return min(max(bisect_left(EDGES, seconds) - 1, 0), len(SPANS) - 1)
