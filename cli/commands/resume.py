import click

from shunter.cli.output import say
from shunter.shared.operations import controls
from shunter.shared.runtime import Runtime


@click.command()
def resume() -> None:
    """End a pause, and try at once any provider that refused the account."""
    controls.resume(Runtime.open().store)
    say("Resumed.")
