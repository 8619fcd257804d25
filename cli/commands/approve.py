import click

from shunter.cli.output import json_option, say, show
from shunter.shared.operations.controls import answer
from shunter.shared.runtime import Runtime


@click.command()
@click.argument("name", metavar="ID")
@click.argument("words", metavar="[ANSWER]", nargs=-1)
@json_option
def approve(name: str, words: tuple[str, ...], as_json: bool) -> None:
    """Allow what a Worker asks for, this once, or ANSWER its question."""
    given = answer(Runtime.open().store, name, granted=True, text=" ".join(words))
    show(given, as_json, lambda _: say(f"Approved {given['id']}."))
