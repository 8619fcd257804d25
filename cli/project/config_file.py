"""Writes one project's table into shunter.toml, and leaves the rest of the file as it is."""

import os
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Comment, InlineTable, Table, Whitespace

from shunter.cli.config_template import template
from shunter.shared.config import Options
from shunter.shared.errors import SetupError
from shunter.shared.validation import validated

Values = Mapping[str, "str | list[str] | Values | None"]  # None removes the option

_BOM = "\ufeff"


def table_text(name: str, values: Values) -> str:
    return tomlkit.dumps({"projects": {name: {key: value for key, value in values.items() if value is not None}}})


def edited(text: str, name: str, values: Values) -> str:
    """Gives the file's text with the project's options set."""
    bom, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if is_crlf else text

    wanted = tomllib.loads(text)
    own = wanted.setdefault("projects", {}).get(name, {})
    wanted["projects"][name] = _merged(own, values)

    document: Any = tomlkit.parse(text)
    if own:
        _update(document["projects"][name], own, values)
        text = document.as_string()
    elif isinstance(projects := document.get("projects"), InlineTable):
        projects[name] = tomlkit.inline_table()
        projects[name].update(wanted["projects"][name])
        text = document.as_string()
    else:  # at the end, so that no comment is parted from what it is about
        text += ("\n" if text.endswith("\n") else "\n\n") * bool(text) + table_text(name, values)
    if tomllib.loads(text) != wanted:
        raise ValueError("the edit would change other options")
    return bom + (text.replace("\n", "\r\n") if is_crlf else text)


def _merged(own: Mapping[str, Any], values: Values) -> dict[str, Any]:
    new = {key: _merged(own.get(key, {}), it) if isinstance(it, Mapping) else it for key, it in values.items()}
    return {key: value for key, value in {**own, **new}.items() if value is not None}


def _update(project: Any, own: Mapping[str, Any], values: Values) -> None:
    # Comments at a table's end are about the next one, so new options go before them.
    body, ending = project.value.body if isinstance(project, Table) else [], []
    while body and isinstance(body[-1][1], Comment | Whitespace):
        ending.append(body.pop())
    for key, value in values.items():
        if value is None and key in own:
            del project[key]
        elif isinstance(value, Mapping) and key in own:
            _update(project[key], own[key], value)
        elif isinstance(value, Mapping):
            project[key] = tomlkit.inline_table()  # which fits wherever the project's table does
            project[key].update(value)
        elif value != own.get(key):
            project[key] = value
    body.extend(reversed(ending))


def draft(path: Path, name: str, values: Values) -> str:
    """Gives the valid text that `write` would write."""
    try:
        text = edited(path.read_bytes().decode() if path.exists() else template(), name, values)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError, AttributeError, TOMLKitError) as error:
        raise SetupError(f"cannot edit {path} ({error}); write this there:\n{table_text(name, values)}") from None
    validated(Options, tomllib.loads(text.removeprefix(_BOM)), where=f"{path}, with this project")
    return text


def write(path: Path, name: str, values: Values) -> bool:
    """Replaces the file in one step. Says whether that changed it."""
    content, real = draft(path, name, values).encode(), path.resolve()  # a link to it stays a link
    try:
        if real.exists() and real.read_bytes() == content:
            return False
        real.parent.mkdir(parents=True, exist_ok=True)
        _replace(real, content)
    except OSError as error:
        raise SetupError(
            f"cannot write {path}: {error.strerror}; write this there:\n{table_text(name, values)}"
        ) from None
    return True


def _replace(path: Path, content: bytes) -> None:
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        new = Path(file.name)
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, new)
            new.replace(path)
        finally:
            new.unlink(missing_ok=True)
