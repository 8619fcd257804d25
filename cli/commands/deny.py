import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations.controls import answer
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("name", metavar="ID")
@click.argument("words", metavar="[REASON]", nargs=-1)
@json_option
def deny(name: str, words: tuple[str, ...], as_json: bool) -> None:
    """Refuse what a Worker asks for. It is told the REASON, and goes on."""
    given = answer(Runtime.open().store, name, granted=False, text=" ".join(words))
    show(given, as_json, lambda _: say(f"Denied {given['id']}."))
