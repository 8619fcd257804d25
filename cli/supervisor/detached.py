"""Runs the supervisor with no terminal. It reports on a pipe, which it closes when it is ready or has failed."""

import os
import subprocess
import sys
from pathlib import Path

from shunter.cli.supervisor import process
from shunter.shared.errors import SetupError, ShunterError

_READY = "\0"


def start() -> str:
    """Returns, once Shunter answers, the text that says where things are."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert child.stdout
    try:
        with child.stdout:
            report = child.stdout.read().decode(errors="replace")
    except KeyboardInterrupt:
        process.end_child(child)
        raise
    if report.endswith(_READY):
        return report.removesuffix(_READY)
    status = child.wait()
    raise SetupError(report.strip() or f"the supervisor ended with status {status}; run `shunter up` to see why")


def _report_ready(whereabouts: str) -> None:
    print(whereabouts, end=_READY, flush=True)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
        os.dup2(nowhere.fileno(), sys.stderr.fileno())


if __name__ == "__main__":
    from shunter.cli.supervisor import foreground

    try:
        foreground.run(_report_ready)
    except ShunterError as error:
        sys.exit(str(error))
