"""The kill test at full size, once for each seed given."""

import shutil
import signal
import statistics
import tempfile
from pathlib import Path

import click

from chaos import killing


@click.command()
@click.argument("seeds", nargs=-1, type=int, required=True)
@click.option("--triggers", default=2000, type=click.IntRange(1))
@click.option("--threads", default=100, type=click.IntRange(1, 900))
@click.option("--faults", default=40, type=click.IntRange(1))
def main(seeds, triggers, threads, faults):
    failed = [seed for seed in seeds if not _passes(seed, triggers=triggers, threads=threads, fault_count=faults)]
    if failed:
        raise click.ClickException(f"failed with the seeds {failed}")


def _passes(seed, **size):
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-"))
    click.secho(f"== seed {seed}, in {folder}", bold=True)
    outcome = killing.run(folder, seed, **size)
    for name, cases in outcome.verdict.wrong.items():
        click.echo(f"{len(cases):6} {name} {cases[:5] or ''}")
    click.echo(", ".join(f"{name}: {value}" for name, value in (outcome.verdict.seen | outcome.figures).items()))
    times = [seconds for seconds, _ in outcome.recoveries]
    click.echo(f"{len(times)} recoveries: median {statistics.median(times):.1f} s, longest {max(times):.1f} s")
    slow = [recovery for recovery in outcome.recoveries if recovery[0] > killing.RECOVERY_SECONDS]
    for seconds, after in slow:
        click.echo(f"too slow: {seconds:.1f} s after {after}")
    if outcome.verdict.failures or slow:
        return False
    shutil.rmtree(folder)
    return True


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    main()
