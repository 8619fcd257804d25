"""The kill test for code at full size, once for each seed given."""

import shutil
import signal
import tempfile
import time
from pathlib import Path

import click

from chaos.code import cases, running
from chaos.code.merges import cases as merge_cases
from chaos.code.merges import running as merge_running

# What draws a case, what plays it, and how many make the full size.
_KINDS = {"code": (cases.drawn, running.run, 320), "merges": (merge_cases.drawn, merge_running.run, 160)}


@click.command()
@click.argument("seeds", nargs=-1, type=int, required=True)
@click.option("--merges", is_flag=True, help="Play the cases of the merge queue instead.")
@click.option("--cases", "count", type=click.IntRange(1), help="How many; 320, or 160 of merges.")
@click.option("--only", multiple=True, type=int, help="Play just the case with this number.")
def main(seeds, merges, count, only):
    if not merges and not shutil.which("git-lfs"):
        raise click.ClickException("some cases use Git LFS; install git-lfs")
    failed = [seed for seed in seeds if not _passes("merges" if merges else "code", seed, count, only)]
    if failed:
        raise click.ClickException(f"failed with the seeds {failed}")


def _passes(kind, seed, size, only):
    draw, run, full_size = _KINDS[kind]
    folder, began = Path(tempfile.mkdtemp(prefix=f"{kind}-{seed}-")), time.time()
    click.secho(f"== {kind}, seed {seed}, in {folder}", bold=True)
    drawn, shown = [draw(seed, number) for number in only or range(size or full_size)], set()

    def show_progress(verdict):
        findings = [f"{count}: {finding}" for count, found in verdict.wrong.items() for finding in found]
        for finding in findings:
            if finding not in shown:
                click.echo(finding)
        shown.update(findings)
        click.echo(f"{verdict.seen['cases']} cases in {time.time() - began:.0f} s")

    verdict = run(folder, drawn, report=show_progress)
    for case in drawn:
        if any(f": {case.name}: " in finding for finding in shown):
            click.echo(case)
    for count, found in verdict.wrong.items():
        click.echo(f"{len(found):6} {count}")
    click.echo(", ".join(f"{name}: {value}" for name, value in verdict.seen.items()))
    if verdict.failures:
        return False
    shutil.rmtree(folder)
    return True


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    main()
