"""Reads the paths that a person types."""

from pathlib import Path

import click


def absolute(directory: str, parameter: str) -> str:
    try:
        return str(Path(directory).expanduser().absolute())
    except (RuntimeError, FileNotFoundError):  # an unknown ~user, or a working directory that was deleted
        raise click.BadParameter(
            f"cannot tell where {directory!r} is; give the whole path", param_hint=parameter
        ) from None
