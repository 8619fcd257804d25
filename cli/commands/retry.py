import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations import dispatch
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("name", metavar="ID")
@json_option
def retry(name: str, as_json: bool) -> None:
    """Try a closed ticket again, as a linked new ticket with a new Worker."""
    show(dispatch.retry(Runtime.open(), name), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"{found['ticketID']} retries {found['retryOf']}, with Worker {found['sessionID']} in {found['directory']}")
    if "waiting" in found:
        say(f"waiting: {found['waiting']}", fg="yellow")
