"""One supervised process: its output goes to a log, and it comes back when it dies."""

import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from shunter.cli.supervisor import process
from shunter.cli.supervisor.logs import Log

_FIRST_DELAY_SECONDS = 0.1
_LONGEST_DELAY_SECONDS = 10.0
_STEADY_SECONDS = 10.0
_LONGEST_LINE_BYTES = 64_000


class Child:
    """A supervised process. `delay`, the wait before its next start, doubles for as long as it keeps dying young."""

    def __init__(self, name: str, command: Sequence[str], environ: Mapping[str, str], cwd: Path, log: Log) -> None:
        self.name = name
        self.process: psutil.Popen | None = None
        self.last_lines: deque[str] = deque(maxlen=10)
        self.delay = 0.0
        self._command = command
        self._environ = environ
        self._cwd = cwd
        self._log = log
        self._reader: threading.Thread | None = None
        self._changed_at = 0.0

    def start(self) -> None:
        self._changed_at = time.monotonic()
        self.delay = min(self.delay * 2 or _FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS)
        # In a session of its own, so that Ctrl-C reaches only the supervisor, which stops Redis last.
        self.process = psutil.Popen(
            list(self._command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=dict(self._environ),
            cwd=self._cwd,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._copy_to_log, args=(self.process.stdout,), daemon=True)
        self._reader.start()

    def reap(self) -> str | None:
        """Clears up after a process that has just ended, and says how it ended."""
        if self.process is None or (status := self.process.poll()) is None:
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)  # whatever it had forked
        if self._reader:
            self._reader.join(timeout=1)
        now = time.monotonic()
        if now - self._changed_at >= _STEADY_SECONDS:
            self.delay = _FIRST_DELAY_SECONDS
        self.process, self._changed_at = None, now
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    @property
    def is_due(self) -> bool:
        return self.process is None and time.monotonic() - self._changed_at >= self.delay

    def _copy_to_log(self, output: IO[bytes]) -> None:
        with output:
            while raw := output.readline(_LONGEST_LINE_BYTES):
                line = raw.decode(errors="replace").rstrip()
                self.last_lines.append(line)
                self._log.write(line)


def stop_together(children: Sequence[Child]) -> None:
    process.end([child.process for child in children if child.process])
    for child in children:
        child.reap()
