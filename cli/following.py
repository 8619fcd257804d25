"""Shows what becomes of a message, until it has been dealt with."""

from shunter.cli.output import say, step_line
from shunter.shared.operations import receipts
from shunter.shared.records.trigger import Stage
from shunter.shared.store.reader import Store
from shunter.shared.wire import View


def follow(store: Store, trigger_id: str, told: set[str], *, print_replies: bool, quiet: bool) -> View:
    """Progress goes to standard error, so that standard output holds the replies alone."""
    shown, trouble = 0, None
    for receipt in receipts.follow(store, trigger_id):
        for step in receipt["steps"][shown:]:
            if step["stage"] is not Stage.REPLY and not quiet:
                say(step_line(step), err=True, dim=True)
        shown = len(receipt["steps"])
        if receipt.get("trouble") not in (None, trouble):
            say(f"waiting: {receipt['trouble']}", err=True, fg="yellow")
        trouble = receipt.get("trouble")
        for reply in receipt["replies"]:
            if print_replies and reply["id"] not in told:
                told.add(reply["id"])
                say(reply["text"])
    return receipt
