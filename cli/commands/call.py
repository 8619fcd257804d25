import json
import sys

import click

from shunter.shared.operations import tools
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.incoming import parse_json
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("name", metavar="TOOL")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)  # as on other commands; it is all that prints
def call(name: str, arguments: str) -> None:
    """Call one of the Router's tools as the operator, and print its answer as JSON.

    `shunter tools` lists them. With - for JSON, the arguments are read from standard input.
    """
    tool = tools.named(name)
    given = parse_json(sys.stdin.buffer.read() if arguments == "-" else arguments, "the argument")
    click.echo(json.dumps(tool.call(Runtime.open(), OPERATOR, given), indent=2))
