from textwrap import indent

import click

from shunter.cli.output import clock, json_option, say, show
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.tickets import detail
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime

_FIELDS = {
    "status": "Status",
    "priority": "Priority",
    "threadID": "Thread",
    "directory": "Directory",
    "parentTicketID": "Parent",
    "retryOf": "Retry of",
}


@click.command()
@click.argument("name", metavar="ID")
@json_option
def ticket(name: str, as_json: bool) -> None:
    """Show one ticket. The end of its ID is enough, if no other ends so."""
    show(detail(Runtime.open().store, OPERATOR, name), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"{found['id']}  {found['title']}", bold=True)
    for key, label in _FIELDS.items():
        if key in found:
            say(f"{label:<10} {found[key]}")
    asked = found["authorization"]
    attempts = (f"{a['id']}  {a['sessionID']}  {a['phase']}  {a['reason']}" for a in found["attempts"])
    changes = (f"{clock(c['at'])}  {c['status']:<11}  {c['by']:<8}  {c['note']}" for c in found["history"])
    _section("Objective", found["objective"])
    _section("Acceptance", *(f"- {item}" for item in found["acceptance"]))
    _section(f"Asked by {asked.get('author') or asked['source']} in {asked['triggerID']}", asked["quote"])
    _section("Summary", found.get("summary", ""))
    _section("Attempts", *attempts)
    _section("History", *changes)


def _section(heading: str, *lines: str) -> None:
    if any(lines):
        say(f"\n{heading}", bold=True)
        say(indent("\n".join(line.rstrip() for line in lines), "  "))
