from textwrap import indent

import click

from shunter.cli.output import clock, json_option, say, show
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.recall import ThreadDetail, thread_detail
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime
from shunter.shared.validation import validated


@click.command()
@click.argument("thread_id", metavar="ID")
@click.option("--limit", type=click.IntRange(1, 100), default=20, show_default=True, help="How many last messages.")
@json_option
def thread(thread_id: str, limit: int, as_json: bool) -> None:
    """Show one conversation: its messages, the replies and its Workers."""
    request = validated(ThreadDetail, {"threadID": thread_id, "limit": limit})
    show(thread_detail(Runtime.open(), OPERATOR, request), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"Thread {found['threadID']}" + (f" in {found['directory']}" if "directory" in found else ""), bold=True)
    say(f"  Cost     {found['cost']['text']}")
    for worker in found["workers"]:
        say(f"  {worker['state']:<8} {worker['sessionID']}  {worker['ticketID']}")
    if "cut" in found:
        say(f"Cut: {found['cut']}", dim=True)
    said = [(trigger, trigger.get("author") or trigger["source"], "cyan") for trigger in found["triggers"]]
    said += [(reply, "Shunter", "green") for reply in found["replies"]]
    for message, speaker, colour in sorted(said, key=lambda entry: entry[0]["at"]):
        say(f"\n{clock(message['at'])}  {' '.join(speaker.split())}  {message['id']}", fg=colour)
        say(indent(message["text"], "  "))
