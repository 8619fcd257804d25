import sys

import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.recall import ReportRead, report_read
from shunter.shared.operations.wire import View
from shunter.shared.runtime import Runtime
from shunter.shared.validation import validated


@click.command()
@click.argument("session_id", metavar="SESSION")
@json_option
def report(session_id: str, as_json: bool) -> None:
    """Show a Worker's last report, whole."""
    request = validated(ReportRead, {"sessionID": session_id, "limit": sys.maxsize})
    show(report_read(Runtime.open(), OPERATOR, request), as_json, _in_words)


def _in_words(found: View) -> None:
    say(found["text"])
    if "cutFrom" in found:
        say(f"Cut from {found['cutFrom']:,} characters; the rest is in the Worker's session.", err=True, fg="yellow")
