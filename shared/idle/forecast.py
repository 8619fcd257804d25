"""When a quiet session will come back, if at all, and whether it will still want its context."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, log

from shunter.shared.idle.history import History
from shunter.shared.idle.learning import Kind, learnt_shares
from shunter.shared.idle.prior import PRIOR, Prior
from shunter.shared.idle.spans import LATENESS, SPANS, span_of


@dataclass(frozen=True)
class Forecast:
    """Chances by span, given that the period has gone quiet."""

    returns: tuple[float, ...]
    returns_with_context: tuple[float, ...]

    def still_quiet_at(self, seconds: float) -> float:
        return 1 - sum(self.returns) + self.return_after(seconds)

    def return_after(self, seconds: float) -> float:
        return _later_than(seconds, self.returns)

    def return_with_context_after(self, seconds: float) -> float:
        return _later_than(seconds, self.returns_with_context)


def forecast(history: History, kind: Kind, counters: Mapping[str, int], prior: Prior = PRIOR) -> Forecast:
    """The shares learnt for this kind of session, tilted by this session's signals."""
    signals = history.signals()
    back, late, keeps = (
        sum(weight * getattr(signals, name) for name, weight in weights.items())
        for weights in (prior.comes_back, prior.comes_late, prior.keeps_context)
    )
    shares = learnt_shares(prior.shares[history.last.phase], counters, kind, history.last.phase)
    tilted = [share * exp(back + late * lateness) for share, lateness in zip(shares, LATENESS, strict=True)]
    total = sum(tilted) + 1 - sum(shares)
    returns = tuple(share / total for share in tilted)
    with_context = tuple(
        chance / (1 + exp(-keeps - prior.keeps_context_when_late * lateness))
        for chance, lateness in zip(returns, LATENESS, strict=True)
    )
    return Forecast(returns, with_context)


def _later_than(seconds: float, chances: tuple[float, ...]) -> float:
    """Within a span, returns are spread evenly over the logarithm of time."""
    span = span_of(seconds)
    start, end = SPANS[span]
    left = log(end / min(max(seconds, start), end)) / log(end / start)
    return left * chances[span] + sum(chances[span + 1 :])
