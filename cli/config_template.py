"""The shunter.toml that `init` writes. Its options and defaults are the model's; its words are in config_words.toml."""

import json
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from shunter.shared.config import Options

Words = dict[str, dict[str, str]]

_OPENING = """\
## Shunter's options. Each is shown with its default, or with an example where it says so.
## To set one, remove the "# " before it and before its [table], then run `shunter restart`.
"""


def template() -> str:
    words = tomllib.loads(Path(__file__).with_name("config_words.toml").read_text(encoding="utf-8"))
    return "\n".join([_OPENING, *_table(Options, words, key="", heading="")])


def _table(model: type[BaseModel], words: Words, *, key: str, heading: str) -> Iterator[str]:
    """Writes one TOML table. Plain options come first, since all that follows a heading belongs to it."""
    for name, field in sorted(model.model_fields.items(), key=lambda item: bool(_section_in(item[1].annotation))):
        said = words.get(key + name) or words.get((key + name).partition(".")[2], {})  # a project repeats some
        if section := _section_in(field.annotation):
            kind = get_origin(field.annotation)
            table = heading + name + (f".{said.get('example', 'name')}" if kind is dict else "")
            yield _entry(said.get("about", ""), f"[[{table}]]" if kind is list else f"[{table}]")
            yield from _table(section, words, key=f"{key}{name}.", heading=f"{table}.")
        elif "example" in said:
            yield _entry(f"{said['about']} For example:", f"{name} = {said['example']}")
        else:
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            yield _entry(said.get("about", ""), f"{name} = {json.dumps(default)}")


def _entry(about: str, line: str) -> str:
    return "\n".join([*textwrap.wrap(about, 100, initial_indent="## ", subsequent_indent="## "), f"# {line}", ""])


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
