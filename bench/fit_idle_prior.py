"""Fits the idle policy's prior on a trace file, and prints it with its cross-validated bill.

Usage: python bench/fit_idle_prior.py REQUESTS.csv
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from math import exp, inf, log, sqrt
from operator import mul
from pathlib import Path
from statistics import mean, quantiles
from typing import NamedTuple

import click

from shunter.shared.errors import ShunterError
from shunter.shared.idle.history import Activity
from shunter.shared.idle.prior import Prior
from shunter.shared.idle.replay import IdlePeriod, Replay, Trace
from shunter.shared.idle.simulate import read_traces, simulate, simulated_terms
from shunter.shared.idle.spans import LATENESS, QUIET_SECONDS, SPANS, span_of

COMES_BACK = ("idle", "waiting", "size", "returns", "lateness", "waiting_replies", "curt", "fresh_starts")
COMES_LATE = ("idle", "waiting", "lateness", "curt")
KEEPS_CONTEXT = ("idle", "waiting", "recent_quiet", "fresh_starts")
RIDGE = 5.0
LIFETIMES = (300, 3600)
FOLDS = 10


class Choice(NamedTuple):
    """One observation for a conditional logit: which of several outcomes came about."""

    features: list[list[float]]
    offsets: list[float]
    outcome: int
    weight: float


def fit(traces: Sequence[Trace]) -> Prior:
    periods = [period for trace in traces for period in trace.periods(longer_than=QUIET_SECONDS)]
    shares = {phase.value: _shares([s for s in periods if s.history.last.phase is phase]) for phase in Activity}
    timing = _logit([_timing(s, shares[s.history.last.phase]) for s in periods], len(COMES_BACK + COMES_LATE))
    keeping = _logit([_keeping(s) for s in periods if s.seconds < inf], len(KEEPS_CONTEXT) + 1)
    return Prior(
        shares=shares,
        comes_back=dict(zip(COMES_BACK, timing[: len(COMES_BACK)], strict=True)),
        comes_late=dict(zip(COMES_LATE, timing[len(COMES_BACK) :], strict=True)),
        keeps_context=dict(zip(KEEPS_CONTEXT, keeping[:-1], strict=True)),
        keeps_context_when_late=keeping[-1],
    )


def _shares(periods: Sequence[IdlePeriod]) -> tuple[float, ...]:
    counts = Counter(span_of(period.seconds) for period in periods if period.seconds < inf)
    return tuple(round((counts[span] + 1) / (len(periods) + len(SPANS) + 1), 4) for span in range(len(SPANS)))


def _signals(period: IdlePeriod, names: Sequence[str]) -> list[float]:
    signals = period.history.signals()
    return [getattr(signals, name) for name in names]


def _weight(period: IdlePeriod) -> float:
    # A large context matters more to the bill, but in full proportion a few sessions would decide the fit.
    return sqrt(period.history.last.context_tokens / 140_000)


def _timing(period: IdlePeriod, shares: Sequence[float]) -> Choice:
    back, late = _signals(period, COMES_BACK), _signals(period, COMES_LATE)
    spans = [back + [signal * lateness for signal in late] for lateness in LATENESS]
    never = [0.0] * len(spans[0])
    outcome = span_of(period.seconds) if period.seconds < inf else len(SPANS)
    return Choice([*spans, never], [*map(log, shares), log(1 - sum(shares))], outcome, _weight(period))


def _keeping(period: IdlePeriod) -> Choice:
    keeps = [*_signals(period, KEEPS_CONTEXT), LATENESS[span_of(period.seconds)]]
    kept = period.reused_tokens > period.history.last.context_tokens / 2
    return Choice([[0.0] * len(keeps), keeps], [0.0, 0.0], int(kept), _weight(period))


def _logit(choices: Sequence[Choice], size: int) -> list[float]:
    """Ridge-penalised maximum likelihood, by Newton's method."""
    weights = [0.0] * size
    for _ in range(20):
        gradient = [-RIDGE * weight for weight in weights]
        deviations: list[list[float]] = []
        for features, offsets, outcome, importance in choices:
            odds = [exp(offset + _dot(weights, row)) for row, offset in zip(features, offsets, strict=True)]
            total = sum(odds)
            centre = [_dot(odds, column) / total for column in zip(*features, strict=True)]
            for i in range(size):
                gradient[i] += importance * (features[outcome][i] - centre[i])
            for row, odd in zip(features, odds, strict=True):
                scale = sqrt(importance * odd / total)
                deviations.append([scale * (value - middle) for value, middle in zip(row, centre, strict=True)])
        columns = [[row[i] for row in deviations] for i in range(size)]
        curvature = [[_dot(columns[i], columns[j]) + RIDGE * (i == j) for j in range(size)] for i in range(size)]
        step = _solve(curvature, gradient)
        weights = [weight + change for weight, change in zip(weights, step, strict=True)]
        if max(map(abs, step)) < 0.01:
            break
    return [round(weight, 2) or 0.0 for weight in weights]  # never -0.0


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return float(sum(map(mul, left, right)))


def _solve(matrix: list[list[float]], target: list[float]) -> list[float]:
    """Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, target, strict=True)]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[value - row[i] * unit for value, unit in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def _family(trace: Trace) -> tuple[object, ...]:
    """Forks of one conversation begin alike. Split across folds, they would leak each other's answers."""
    return tuple((r.started_at, r.context_tokens, r.reply_tokens) for r, _ in trace.requests[:3])


def held_out_priors(traces: Sequence[Trace], seed: int) -> list[Prior]:
    """For each trace, a prior fitted without it or its forks."""
    families = list(dict.fromkeys(map(_family, traces)))
    random.Random(seed).shuffle(families)
    fold_of = {family: place % FOLDS for place, family in enumerate(families)}
    priors = [fit([trace for trace in traces if fold_of[_family(trace)] != fold]) for fold in range(FOLDS)]
    return [priors[fold_of[_family(trace)]] for trace in traces]


def _bills(traces: Sequence[Trace], priors: Sequence[Prior], lifetime: int) -> Iterator[tuple[float, float]]:
    """Each trace's bill under `cost`, and under `nothing`."""
    replay = Replay(simulated_terms(lifetime))
    for trace, prior in zip(traces, priors, strict=True):
        before = dict(replay.bills)
        replay.play(trace, prior)
        yield replay.bills["cost"] - before["cost"], replay.bills["nothing"] - before["nothing"]


def _ratio(bills: Sequence[tuple[float, float]]) -> float:
    return sum(cost for cost, _ in bills) / max(sum(nothing for _, nothing in bills), 1)


@click.command(help=__doc__)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--shuffles", type=click.IntRange(1), default=3, show_default=True, help="Ways to deal the folds.")
def main(file: Path, shuffles: int) -> None:
    try:
        traces = read_traces(file)
        shipped = {lifetime: simulate(traces, lifetime)["cost"] for lifetime in LIFETIMES}
    except ShunterError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"PRIOR = {fit(traces)!r}\n")
    dealt = [held_out_priors(traces, seed) for seed in range(shuffles)]
    for lifetime in LIFETIMES:
        runs = [list(_bills(traces, priors, lifetime)) for priors in dealt]
        chance = random.Random(0)
        low, *_, high = quantiles((_ratio(chance.choices(run, k=len(run))) for run in runs for _ in range(500)), n=20)
        click.echo(
            f"{lifetime} s: held out {mean(map(_ratio, runs)):.3f} (90% of resamples: {low:.2f} to {high:.2f}); "
            f"the shipped prior gives {shipped[lifetime]:.3f}"
        )


if __name__ == "__main__":
    main()
