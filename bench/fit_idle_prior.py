"""Fits the idle policy's prior on a trace file, and prints it with its cross-validated bill.

Usage: python bench/fit_idle_prior.py REQUESTS.csv
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from statistics import mean, quantiles

import click

from shunter.shared.errors import ShunterError
from shunter.shared.idle.forecast import QUIET_SECONDS, SPANS, Prior, span_of
from shunter.shared.idle.records import Activity
from shunter.shared.idle.replay import IdlePeriod, Replay, Trace
from shunter.shared.idle.simulate import read_traces, simulate, simulated_terms

LIFETIMES = (300, 3600)
FOLDS = 10


def fit(traces: Sequence[Trace]) -> Prior:
    periods = [period for trace in traces for period in trace.periods(longer_than=QUIET_SECONDS)]
    shares = {phase.value: _shares([p for p in periods if p.request.phase is phase]) for phase in Activity}
    kept = [p.reused_tokens > p.request.context_tokens / 2 for p in periods if p.seconds < inf]
    return Prior(shares, keeps_context=round((sum(kept) + 1) / (len(kept) + 2), 2))


def _shares(periods: Sequence[IdlePeriod]) -> tuple[float, ...]:
    counts = Counter(span_of(period.seconds) for period in periods if period.seconds < inf)
    return tuple(round((counts[span] + 1) / (len(periods) + len(SPANS) + 1), 4) for span in range(len(SPANS)))


def _family(trace: Trace) -> tuple[object, ...]:
    """Identifies forks of one conversation by how they begin. Split across folds, they would leak the answers."""
    return tuple((r.started_at, r.context_tokens) for r, _ in trace.requests[:3])


def held_out_priors(traces: Sequence[Trace], seed: int) -> list[Prior]:
    """Fits, for each trace, a prior without it or its forks."""
    families = list(dict.fromkeys(map(_family, traces)))
    random.Random(seed).shuffle(families)
    fold_of = {family: place % FOLDS for place, family in enumerate(families)}
    priors = [fit([trace for trace in traces if fold_of[_family(trace)] != fold]) for fold in range(FOLDS)]
    return [priors[fold_of[_family(trace)]] for trace in traces]


def _bills(traces: Sequence[Trace], priors: Sequence[Prior], lifetime: int) -> Iterator[tuple[float, float]]:
    """Yields each trace's bill under `cost`, and under `nothing`."""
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
