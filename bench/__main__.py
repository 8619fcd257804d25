"""Runs the benchmarks, each in a process of its own. A benchmark is a module here that has a `main`."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click

MODULES = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name[0] != "_"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(MODULES))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all that need no argument."""
    failed = []
    for name in names or MODULES:
        command = getattr(import_module(f"bench.{name}"), "main", None)
        if command is None:
            continue
        click.secho(f"== {name}", bold=True)
        if needed := [parameter.human_readable_name for parameter in _required(command)]:
            click.echo(f"Skipped. Run it as: PYTHONPATH=tests .venv/bin/python -m bench.{name} {' '.join(needed)}")
        elif subprocess.run([sys.executable, "-m", f"bench.{name}"]).returncode:
            failed.append(name)
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")


def _required(command: object) -> list[click.Parameter]:
    return [parameter for parameter in getattr(command, "params", []) if parameter.required]


if __name__ == "__main__":
    main()
