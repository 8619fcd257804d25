"""Return times learnt by kind of session, as the fields of one hash of counters.

A period is counted when it goes quiet, and stands as one that never returns until it does. So nothing has to
declare it dead, and an open period or a lost count can only make upkeep spend less.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from shunter.shared.idle.history import Activity
from shunter.shared.idle.spans import SPANS, span_of


class Kind(StrEnum):
    ROUTER = "router"
    WORKER = "worker"
    PERSON = "person"


# How many periods the prior counts for. It comes from people, so it says little about an idle Router or Worker.
_PRIOR_PERIODS = {
    Activity.IDLE: {Kind.PERSON: 50, Kind.ROUTER: 8, Kind.WORKER: 3},
    Activity.WAITING: {Kind.PERSON: 50, Kind.ROUTER: 30, Kind.WORKER: 30},
}
# The prior's waits include those of people who walked away. Shunter's own runs are seen through to their end.
_OWN_WAITS_THAT_RETURN = 0.97


def quiet_counter(kind: Kind, phase: Activity) -> str:
    """The field to add 1 to, once, when a period has lasted `QUIET_SECONDS`, whatever its plan is."""
    return f"{kind}:{phase}:quiet"


def return_counter(kind: Kind, phase: Activity, seconds: float) -> str:
    """The field to add 1 to when a period that was counted as quiet ends in a request, `seconds` after the last."""
    return f"{kind}:{phase}:back_by_{SPANS[span_of(seconds)][1]}"


def learnt_shares(
    prior_shares: Sequence[float], counters: Mapping[str, int], kind: Kind, phase: Activity
) -> list[float]:
    """The share of quiet periods that end in each span. What is left of 1 never returns, and is above 0."""
    if phase is Activity.WAITING and kind is not Kind.PERSON:
        prior_shares = [_OWN_WAITS_THAT_RETURN * share / sum(prior_shares) for share in prior_shares]
    returned = [counters.get(return_counter(kind, phase, end), 0) for _, end in SPANS]
    quiet = max(counters.get(quiet_counter(kind, phase), 0), sum(returned))
    weight = _PRIOR_PERIODS[phase][kind]
    return [(weight * share + count) / (weight + quiet) for share, count in zip(prior_shares, returned, strict=True)]
