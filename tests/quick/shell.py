"""Runs the host's commands on this machine, with a real `sh`."""

import os
import subprocess
from pathlib import Path

from shunter.shared.opencode.shell import Shell, ShellState


class LocalShell(Shell):
    """Runs each command to its end as it is started, so none is ever found running."""

    def __init__(self, host, home):
        self._host, self._home = host, home
        self._ended = []

    def start(self, script, arguments, *, seconds, name="", owner=""):
        self._host.reach()
        environ = {"PATH": os.environ["PATH"], "HOME": str(self._home), "GIT_CONFIG_NOSYSTEM": "1"}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["sh", "-c", script, "sh", *arguments]
        self._ended.append(subprocess.run(command, cwd=self._home, env=environ, check=False, **streams))
        return str(len(self._ended) - 1)

    def state(self, shell_id):
        self._host.reach()
        return ShellState(ended=True, exit_status=self._ended[int(shell_id)].returncode)

    def tail(self, shell_id, most_bytes):
        self._host.reach()
        return self._ended[int(shell_id)].stdout[-most_bytes:].decode(errors="replace")

    def write(self, path, text):
        self._host.reach()
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    def find(self, name):
        self._host.reach()

    def kill(self, shell_id):
        self._host.reach()

    def kill_all_of(self, owner):
        self._host.reach()
