import click

from shunter.cli.connecting import connect, warn_if_outdated
from shunter.cli.output import json_option, say, show, standing_of
from shunter.cli.ticket_states import assurance
from shunter.shared.operations import status as operation
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.text import one_line
from shunter.shared.wire import View

_ANSWERED_BY = {"permission": "`shunter approve` or `deny`", "question": "a message on its thread"}


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the Router, the Workers and what waits."""
    runtime = connect()
    warn_if_outdated(runtime)
    show(operation.status(runtime.store, OPERATOR), as_json, _in_words)


def _in_words(found: View) -> None:
    for warning in [*filter(None, [found.get("trouble")]), *(alert["text"] for alert in found["alerts"])]:
        say(warning, fg="yellow")
    for ask in found["approvals"]:
        say(f"{ask['id']} on {ask['threadID']} waits for {_ANSWERED_BY[ask['kind']]}: {ask['text']}", fg="yellow")
    tickets = ", ".join(f"{count} {state}" for state, count in found["tickets"].items() if count)
    say(
        f"Router    {found.get('router', 'not made yet; the first message makes it')}  {found.get('routerVerdict', '')}"
    )
    say(f"Triggers  {found['pending']} pending of {found['triggers']}")
    say(f"Tickets   {tickets or 'none'}")
    say(f"Today     {found['today']['total']['text']}, of which Routers {found['today']['routers']['text']}")
    if "sandboxOff" in found:
        say(f"Sandbox   off for {found['sandboxOff']}", fg="yellow")
    if found["workspaceBytes"]:
        say(f"Disk      {found['workspaceBytes'] / 1e6:,.1f} MB in workspaces; `shunter prune` removes old ones")
    if found["failedJobs"] or found["deadLetters"]:
        say(f"Failures  {found['failedJobs']} jobs, {found['deadLetters']} dead letters: `shunter retry`", fg="red")
    for failure in found["failures"]:
        say(f"  {failure.get('call', failure['id'])}: {failure['cause']}", dim=True)
    for refusal in found["refusals"]:
        say(f"  dead letter {refusal['id']}: {refusal['cause']}", dim=True)
    for host in found["hosts"] if len(found["hosts"]) > 1 else []:
        state = ("up" if host["up"] else "down") + ", draining" * host["drained"]
        say(f"Host      {host['name']}: {state}, {host['running']} of {host['maxWorkers']} slots in use")
    for reply in found["unsentReplies"]:
        then = "it is being tried again" if reply["retrying"] else "`shunter retry` sends it"
        say(f"Unsent    {reply['id']} to {reply['threadID']} ({then}): {reply['cause']}", fg="red")
    _show_changes("Ready", found["readyToMerge"], "to merge; `shunter merge --all` takes them")
    _show_changes("Merging", found["mergeQueue"], "in the queue")
    say(f"Workers   {found['unfinishedWorkers']} unfinished, {found['endedWorkers']} ended")
    for worker in found["workers"]:
        state = "queued" if worker["state"] == "running" and "place" in worker else worker["state"]
        say(f"  {state:<8} {worker['sessionID']}  {worker['title']}")
        if worker["state"] != "done" and (words := standing_of(worker)):
            say(f"           {words}", dim=True)


def _show_changes(label: str, changes: View, words: str) -> None:
    if changes["total"]:
        say(f"{label:<9} {changes['total']} {words}")
    for ticket in changes["tickets"]:
        say(f"  {ticket['id']}  {ticket['title']} {assurance(ticket)}".rstrip())
        if "mergeNote" in ticket:
            say(f"           {one_line(ticket['mergeNote'], 300)}", dim=True)
