"""The kill test for code at full size, once for each seed given."""

import shutil
import signal
import tempfile
import time
from pathlib import Path

import click

from chaos.code import cases, running


@click.command()
@click.argument("seeds", nargs=-1, type=int, required=True)
@click.option("--cases", "count", default=320, type=click.IntRange(1))
@click.option("--only", multiple=True, type=int, help="Play just the case with this number.")
def main(seeds, count, only):
    if not shutil.which("git-lfs"):
        raise click.ClickException("some cases use Git LFS; install git-lfs")
    failed = [seed for seed in seeds if not _passes(seed, only or range(count))]
    if failed:
        raise click.ClickException(f"failed with the seeds {failed}")


def _passes(seed, numbers):
    folder, began = Path(tempfile.mkdtemp(prefix=f"code-{seed}-")), time.time()
    click.secho(f"== code, seed {seed}, in {folder}", bold=True)
    drawn, shown = [cases.drawn(seed, number) for number in numbers], set()

    def show_progress(verdict):
        findings = [f"{count}: {finding}" for count, found in verdict.wrong.items() for finding in found]
        for finding in findings:
            if finding not in shown:
                click.echo(finding)
        shown.update(findings)
        click.echo(f"{verdict.seen['cases']} cases in {time.time() - began:.0f} s")

    verdict = running.run(folder, drawn, report=show_progress)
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
