"""A local command that is given each piece of news on its standard input."""

import subprocess
from collections.abc import Sequence

from shunter.shared.channels.interface import Channel, Post, RefusedError
from shunter.shared.text import one_line, printable

_SECONDS = 30


class NotifyCommand(Channel):
    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments

    def post(self, post: Post) -> None:
        text = f"{printable(post.text)}\n".encode()
        try:
            done = subprocess.run(self._arguments, input=text, capture_output=True, timeout=_SECONDS)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise RefusedError(f"the notify command did not run to its end: {error}") from None
        if done.returncode != 0:
            said = one_line(done.stderr.decode(errors="replace"), 200)
            raise RefusedError(f"the notify command exited with {done.returncode}: {said}")
