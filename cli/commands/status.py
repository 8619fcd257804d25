import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations import status as operation
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the Router, the Workers and what waits."""
    show(operation.status(Runtime.open().store, OPERATOR), as_json, _in_words)


def _in_words(found: View) -> None:
    if "trouble" in found:
        say(found["trouble"], fg="yellow")
    tickets = ", ".join(f"{count} {state}" for state, count in found["tickets"].items() if count)
    say(f"Router    {found.get('router', 'not made yet; the first message makes it')}")
    say(f"Triggers  {found['pending']} pending of {found['triggers']}")
    say(f"Tickets   {tickets or 'none'}")
    if found["failedJobs"] or found["deadLetters"]:
        say(f"Failures  {found['failedJobs']} jobs, {found['deadLetters']} dead letters", fg="red")
    say(f"Workers   {found['unfinishedWorkers']} unfinished, {found['endedWorkers']} ended")
    for worker in found["workers"]:
        say(f"  {worker['state']:<8} {worker['sessionID']}  {worker['title']}")
        if "reason" in worker and worker["state"] != "done":
            place = f"number {worker['place']} in the queue: " if "place" in worker else ""
            say(f"           {place}{worker['reason']}", dim=True)
