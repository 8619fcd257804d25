"""Shows what becomes of a message, until it has been dealt with."""

import sys
from contextlib import suppress

from shunter.cli.activity_lines import BesideReplies
from shunter.cli.output import say, step_line
from shunter.shared.operations import receipts
from shunter.shared.operations.activity import Reader
from shunter.shared.records.activity import ActivityKind
from shunter.shared.records.thread import ThreadReply
from shunter.shared.records.trigger import Stage, Trigger
from shunter.shared.store.connection import OUTAGES
from shunter.shared.store.reader import Store
from shunter.shared.wire import View


def follow(store: Store, trigger_id: str, told: set[str], *, print_replies: bool, quiet: bool) -> View:
    """Progress goes to standard error, so that standard output holds the replies alone.

    `told` has what was shown for the messages before this one, which may share its Worker.
    """
    shown, trouble, lines = 0, None, BesideReplies()
    reader = Reader(store, store.get(Trigger, trigger_id).accepted_at) if sys.stderr.isatty() and not quiet else None
    try:
        for receipt in receipts.follow(store, trigger_id):
            lines.names_tickets = len(receipt["tickets"]) > 1
            # The activity has the running setup or check too, and knows whose it is.
            left_out = (Stage.REPLY, Stage.RUNNING) if reader else (Stage.REPLY,)
            steps = [] if quiet else [step for step in receipt["steps"][shown:] if step["stage"] not in left_out]
            shown = len(receipt["steps"])
            for item in sorted([*steps, *(_activity(reader, receipt, told) if reader else [])], key=_time):
                if "stage" in item:
                    lines.end_line()
                    say(_step_line(item, lines.names_tickets), err=True, dim=True)
                else:
                    lines.show(item)
            if receipt.get("trouble") not in (None, trouble):
                lines.end_line()
                say(f"waiting: {receipt['trouble']}", err=True, fg="yellow")
            trouble = receipt.get("trouble")
            for reply in receipt["replies"]:
                if print_replies and reply["id"] not in told:
                    told.add(reply["id"])
                    lines.end_line()
                    if (
                        lines.names_tickets
                        and not quiet
                        and (ticket_id := store.get(ThreadReply, reply["id"]).ticket_id)
                    ):
                        say(f"{ticket_id}:", err=True, bold=True)
                    say(reply["text"])
        lines.show_costs()
    finally:
        lines.end_line()
    return receipt


def _activity(reader: Reader, receipt: View, told: set[str]) -> list[View]:
    items = []
    with suppress(*OUTAGES):  # the receipt tells of it
        for item in reader.read([ticket["id"] for ticket in receipt["tickets"]], with_tickets=True):
            name = f"{item['ticketID']} {item.get('id')}"
            # The receipt has the result of the checks.
            if item["kind"] is not ActivityKind.CHECK and not ("id" in item and name in told):
                told.add(name)
                items.append(item)
    return items


def _time(item: View) -> int:
    return int(item["at"])


def _step_line(step: View, names_tickets: bool) -> str:
    ticket_id = step.get("ticketID", "") if names_tickets else ""
    return step_line(step) + (f"  ({ticket_id})" if ticket_id not in step["detail"] else "")
