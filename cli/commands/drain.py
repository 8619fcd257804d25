import click

from shunter.cli.output import say
from shunter.shared.operations import controls
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("host")
@click.option("--undo", is_flag=True, help="Let it take new Workers again.")
def drain(host: str, undo: bool) -> None:
    """Give HOST no new Workers. Those that it has go on, and still get their follow-ups."""
    found = controls.drain(Runtime.open().store, host, drained=not undo)
    say(f"{host} takes new Workers again." if undo else f"{host} is draining; {found['running']} Workers run on it.")
