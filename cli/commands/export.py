import os
import sys
from pathlib import Path

import click

from shunter.cli.output import say
from shunter.cli.stored_data import with_redis
from shunter.shared.errors import SetupError
from shunter.shared.operations import transfer


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
def export(file: str) -> None:
    """Write all stored data to FILE, or standard output, as JSON Lines. It holds the API token and every message."""
    with with_redis() as runtime:
        if file == "-":
            transfer.export(runtime, sys.stdout.buffer)
            return
        # Private from the start, and an earlier export stays until this one is whole.
        draft = Path(f"{file}.{os.getpid()}.part")
        try:
            draft.touch(mode=0o600, exist_ok=False)
            with draft.open("wb") as output:
                done = transfer.export(runtime, output)
            draft.replace(file)
        except OSError as error:
            raise SetupError(f"cannot write {file}: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)
    say(f"Exported {done['lines']:,} lines to {file}.")
