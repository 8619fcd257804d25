import json
from contextlib import suppress

import click

from shunter.cli.activity_lines import ActivityLines
from shunter.cli.connecting import connect
from shunter.cli.output import say
from shunter.shared.operations import watching


@click.command()
@click.argument("ticket", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def watch(ticket: str | None, as_json: bool) -> None:
    """Show what Workers are doing: tool calls, text, setup, checks and cost.

    With TICKET, start from its recent activity and end when it closes. Without, follow all Workers until Ctrl-C.
    """
    store, lines = connect().store, ActivityLines(names_tickets=ticket is None)
    with suppress(KeyboardInterrupt):
        if ticket is None and not as_json:
            say("Watching all Workers. Ctrl-C ends it.", err=True, dim=True)
        for item in watching.everything(store) if ticket is None else watching.one(store, ticket):
            if as_json:
                click.echo(json.dumps(item))  # ASCII, so it holds no control codes
            else:
                lines.show(item)
    lines.end_line()
