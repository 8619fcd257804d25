import os
import sys
from pathlib import Path

import click

from shunter.cli.output import json_option, show
from shunter.cli.supervisor.host import _v2_binary
from shunter.shared.errors import InvalidError, SetupError
from shunter.shared.operations.routers import open_router
from shunter.shared.runtime import Runtime


@click.command()
@click.option("--dir", "directory", help="Where work goes if a request names no place.  [default: here]")
@json_option
def router(directory: str | None, as_json: bool) -> None:
    """Open OpenCode on the Router, making it if need be. With --json, only print its session."""
    if not (as_json or sys.stdout.isatty()):
        raise click.UsageError("OpenCode needs a terminal; --json prints the Router's session without one")
    runtime, place = Runtime.open(), str(Path(directory or ".").expanduser().absolute())
    if directory and not runtime.host.shell.real_directories([place]):
        raise InvalidError(f"the host has no directory {place!r}; give --dir one that it has")
    show(open_router(runtime, place), as_json, lambda found: _attach(found["sessionID"], runtime.machine.opencode_url))


def _attach(session_id: str, server: str | None) -> None:
    """Becomes the TUI, which finds the user's service, or reads OPENCODE_PASSWORD, by itself."""
    try:
        binary = _v2_binary(os.environ)
    except SetupError:
        raise SetupError(
            f"the Router is {session_id}, but OpenCode V2 is not on PATH to open it with; "
            "install it with `npm install --global @opencode/cli`"
        ) from None
    os.execv(binary, [binary, *(["--server", server] if server else []), "--session", session_id])
