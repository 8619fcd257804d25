import sys
import webbrowser

import click

from shunter.cli.connecting import connect
from shunter.cli.output import json_option, say, show
from shunter.shared.wire import View, view
from shunter.web.board import sign_in


@click.command()
@click.option("--print", "only_print", is_flag=True, help="Only print the link, as when output is not a terminal.")
@json_option
def board(only_print: bool, as_json: bool) -> None:
    """Open the board in a browser, signed in. The link works once, within 10 minutes."""

    def in_words(found: View) -> None:
        say(found["url"])
        if sys.stdout.isatty() and not only_print and not webbrowser.open(found["url"]):
            say("There is no browser here; open the link in one that can reach this machine.", err=True)

    show(view(url=sign_in.new_link(connect()), seconds=sign_in.LINK_SECONDS), as_json, in_words)
