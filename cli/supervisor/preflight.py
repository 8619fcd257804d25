"""Checks the channels as `web` and `scheduler` do when they start.

It runs in a process of its own, since a process opens each channel once, with the config of that time.
"""

import subprocess
import sys
from collections.abc import Mapping

from shunter.shared.errors import SetupError, ShunterError

_SECONDS = 60


def check_channels_with(environ: Mapping[str, str]) -> None:
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(
            command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise SetupError("checking the channels ran out of time; run `shunter doctor`") from None
    if done.returncode != 0:
        raise SetupError(done.stderr.strip()[-2000:])


if __name__ == "__main__":
    from shunter.shared.channels.trust import check_channels
    from shunter.shared.runtime import Runtime

    try:
        check_channels(Runtime.open())
    except ShunterError as error:
        sys.exit(str(error))
