import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations import controls
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime
from shunter.shared.validation import validated


@click.command()
@click.argument("ticket", required=False)
@click.option("--day", is_flag=True, help="Raise today's budget, not a ticket's.")
@click.option("--dollars", type=float, help="How much more.  [default: the usual budget again]")
@json_option
def grant(ticket: str | None, day: bool, dollars: float | None, as_json: bool) -> None:
    """Let TICKET, or the day, spend more. Work that the budget stopped continues in the same session."""
    request = validated(controls.Grant, {"ticketID": ticket, "day": day, "dollars": dollars})
    show(controls.grant(Runtime.open().store, request), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"Granted more to {found.get('id', 'today')}.")
    if "waiting" in found:
        say(f"It still waits: {found['waiting']}", fg="yellow")
