"""Parses durations as people type them."""

import re
from typing import Any

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(text: str) -> float | None:
    """Parses a duration. None unless it is a number with a unit."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    return float(found[1]) * _SECONDS[found[2]] if found else None


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        seconds = seconds_in(f"{text}d" if text[-1:].isdigit() else text)
        if seconds is None:
            self.fail(f"{value!r} is not a number of days, or a number with s, m, h, d or w", param, ctx)
        return seconds
