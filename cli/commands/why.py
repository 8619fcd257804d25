import click

from shunter.cli.output import json_option, say, show, standing_of, step_line
from shunter.cli.upkeep_story import tell
from shunter.shared.operations.receipts import receipt
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("name", metavar="ID")
@json_option
def why(name: str, as_json: bool) -> None:
    """Show what became of a message. ID is the one that `send` printed, or your own."""
    if name.startswith("ses_"):
        tell(Runtime.open().store, name, as_json)
        return
    show(receipt(Runtime.open().store, name), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"{found['id']} on thread {found['threadID']}: {found['state']}", bold=True)
    for step in found["steps"]:
        say(step_line(step))
    for worker in found["workers"]:
        if worker["state"] in ("running", "idle"):
            say(f"Worker {worker['sessionID']}: {standing_of(worker)}")
    if "trouble" in found:
        say(f"waiting: {found['trouble']}", fg="yellow")
