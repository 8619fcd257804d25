"""Writes to the terminal. Whatever came from outside is shown, never obeyed."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from shunter.shared.text import one_line, printable
from shunter.shared.wire import View

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    click.secho(printable(text), err=err, **style)


def show(found: Any, as_json: bool, in_words: Callable[[Any], None]) -> None:
    if as_json:
        click.echo(json.dumps(found, indent=2))  # ASCII, so it holds no control codes either
    else:
        in_words(found)


def clock(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000).isoformat(" ", "milliseconds")


def step_line(step: View) -> str:
    return f"{clock(step['at'])}  {step['stage']:<10}  {step['detail']}"


def standing_of(worker: View) -> str:
    """Says why a Worker waits, or else gives the watchdog's verdict on it."""
    place = f"number {worker['place']} in the queue: " if "place" in worker else ""
    return place + one_line(worker.get("reason") or worker.get("verdictText", ""), 300)
