import sys

import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations.doctor import examine
from shunter.shared.wire import View

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": "bright_black"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the config, Redis, OpenCode, the processes and the projects. Exits 1 if a check fails."""
    found = examine()
    show(found, as_json, _in_words)
    if not found["ok"]:
        sys.exit(1)


def _in_words(found: View) -> None:
    for check in found["checks"]:
        say(f"{check['result']:<8} {check['name']:<13} {check['detail']}", fg=_COLOURS[check["result"]])
        if "fix" in check:
            say(f"{'':<8} {'fix':<13} {check['fix']}")
