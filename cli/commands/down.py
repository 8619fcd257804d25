import click

from shunter.cli.supervisor.claim import Claim
from shunter.shared.config import read_machine


@click.command()
def down() -> None:
    """Stop what `up` started. OpenCode's service is yours, and keeps running."""
    home = read_machine().home
    click.echo("Shunter has stopped." if Claim(home).end_holder() else f"Shunter is not running on {home}.")
