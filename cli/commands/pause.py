import click

from shunter.cli.output import say
from shunter.shared.operations import controls
from shunter.shared.runtime import Runtime


@click.command()
def pause() -> None:
    """Hold deliveries, dispatches and upkeep. Messages are still accepted, and runs in hand go on to their end."""
    controls.pause(Runtime.open().store)
    say("Paused. `shunter resume` lets work go on.")
