import shutil
from tempfile import TemporaryFile
from typing import BinaryIO

import click

from shunter.cli.output import say
from shunter.cli.stored_data import with_redis
from shunter.shared.operations import transfer


@click.command("import")
@click.argument("file", type=click.File("rb"), default="-")
def import_(file: BinaryIO) -> None:
    """Read an export from FILE, or standard input, into a namespace that holds no messages."""
    with with_redis() as runtime, TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            copy.seek(0)
        done = transfer.restore(runtime, file if file.seekable() else copy, file.name)
    say(f"Imported {done['lines']:,} lines.")
