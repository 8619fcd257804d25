"""Short scripts on the host's machine, which need not be this one."""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shunter.shared.errors import UnavailableError
from shunter.shared.opencode.client import Client, HostError
from shunter.shared.polling import poll
from shunter.shared.text import one_line

_SECONDS = 15
_KILLED = 137
_OUTPUT_BYTES = 1_000_000
_ARGUMENT_BYTES = 50_000  # Linux takes a command of 128 KiB, and quoting adds to it
_BASIC_VARIABLES = ("PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")

_REAL_DIRECTORIES = """
for path; do
  case $path in "~/"*) path=$HOME/${path#"~/"};; esac
  [ -d "$path" ] && cd -P -- "$path" 2>/dev/null && printf %s "$PWD"
  printf '\\0'
done"""
_STATE_DIRECTORY = 'path=${XDG_STATE_HOME:-$HOME/.local/state}/shunter/$1; mkdir -p "$path" && cd -P "$path" && pwd'


@dataclass(frozen=True)
class ShellState:
    ended: bool
    exit_status: int | None  # None if it ran out of time


def in_clean_environment(also: Sequence[str]) -> str:
    """A script that runs $2 in the directory $1, with no variables but a Worker's."""
    kept = " ".join(f'${{{name}+"{name}=${name}"}}' for name in (*_BASIC_VARIABLES, *also))
    return f'cd "$1" && exec env -i {kept} sh -c "$2" </dev/null'


class Shell:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._environment: tuple[object, dict[str, str]] = (None, {})

    def run(self, script: str, *arguments: str) -> str:
        """Arguments reach the script as data. It runs under sh, whatever the host's own shell is."""
        shell_id = self.start(script, arguments, seconds=_SECONDS)
        state = poll(lambda: self.state(shell_id), until=lambda now: not now or now.ended, seconds=_SECONDS * 2)
        if state is None:
            raise UnavailableError("OpenCode restarted while it ran a command")
        output = self.tail(shell_id, _OUTPUT_BYTES)
        self.kill(shell_id, None)
        if state.exit_status != 0:
            raise HostError(500, f"a command on the host failed: {one_line(output, 300) or 'it ran out of time'}")
        return output

    def start(self, script: str, arguments: Sequence[str], *, seconds: float, name: str = "", owner: str = "") -> str:
        body = {
            "command": shlex.join(["sh", "-c", script, "sh", *arguments]),
            "timeout": math.ceil(seconds * 1000),
            "metadata": {"shunterCommand": name, "shunterOwner": owner},
        }
        return str(self._client.call("POST", "/shell", body)["data"]["id"])

    def find(self, name: str) -> str | None:
        return next(iter(self._running("shunterCommand", {name}, None)), None)

    def state(self, shell_id: str) -> ShellState | None:
        """None if the host has restarted since."""
        try:
            shell = self._client.call("GET", f"/shell/{shell_id}")["data"]
        except HostError as error:
            if error.host_status == 404:
                return None
            raise
        status = {"exited": shell.get("exit", _KILLED), "killed": _KILLED}.get(shell["status"])
        return ShellState(ended=shell["status"] != "running", exit_status=status)

    def tail(self, shell_id: str, most_bytes: int) -> str:
        path = f"/shell/{shell_id}/output"
        page = self._client.call("GET", path, limit=most_bytes)["data"]
        if page["size"] > most_bytes:
            page = self._client.call("GET", path, cursor=page["size"] - most_bytes, limit=most_bytes)["data"]
        return str(page["output"]).encode(errors="replace").decode()

    def kill_commands_of(self, session_id: str) -> None:
        for shell_id in self._running("shunterOwner", {session_id}, None):
            self.kill(shell_id, None)

    def real_directories(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of the paths that are directories, each with its symlinks resolved."""
        found: dict[str, str] = {}
        for group in _in_groups(dict.fromkeys(paths)):
            answers = self._fields(_REAL_DIRECTORIES, *group)
            found |= {path: real for path, real in zip(group, answers, strict=True) if real}
        return found

    def state_directory(self, name: str) -> str:
        """Makes a directory of Shunter's own."""
        return self.run(_STATE_DIRECTORY, name).splitlines()[-1]

    def clean_environment(self, also: Sequence[str], *, as_of: object) -> dict[str, str]:
        """The host's PATH, HOME and locale and the named variables: not its password, nor its API keys.

        The host is asked again only when `as_of` changes.
        """
        names = (*_BASIC_VARIABLES, *also)
        asked, variables = self._environment
        if asked != (names, as_of):
            values = self._fields("printf '%s\\0' " + " ".join(f'"${name}"' for name in names))
            variables = {name: value for name, value in zip(names, values, strict=True) if value}
            self._environment = ((names, as_of), variables)
        return variables

    def running_for(self, session_ids: Iterable[str], directory: str | None) -> list[str]:
        return self._running("sessionID", set(session_ids), directory)

    def kill(self, shell_id: str, directory: str | None) -> None:
        """Also makes the host forget one that has ended."""
        try:
            self._client.call("DELETE", f"/shell/{shell_id}", directory=directory)
        except HostError as error:
            if error.host_status != 404:
                raise

    def _running(self, key: str, values: set[str], directory: str | None) -> list[str]:
        shells = self._client.call("GET", "/shell", directory=directory)["data"]
        return [shell["id"] for shell in shells if shell["metadata"].get(key) in values]

    def _fields(self, script: str, *arguments: str) -> list[str]:
        # The first NUL sets the fields apart from whatever the host's shell prints as it starts.
        return self.run(f"printf '\\0'; {script}", *arguments).split("\0")[1:-1]


def _in_groups(paths: Iterable[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    size = _ARGUMENT_BYTES
    for path in paths:
        size += len(shlex.quote(path).encode())
        if size > _ARGUMENT_BYTES:
            groups.append([])
            size = len(path)
        groups[-1].append(path)
    return groups
