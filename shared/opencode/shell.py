"""Short scripts on the host's machine, which need not be this one."""

import shlex
import time
from collections.abc import Iterable, Sequence

from shunter.shared.opencode.client import Client, HostError
from shunter.shared.polling import poll
from shunter.shared.text import one_line

_SECONDS = 15
_OUTPUT_BYTES = 1_000_000
_ARGUMENT_BYTES = 50_000  # Linux takes a command of 128 KiB, and quoting adds to it
_ENVIRONMENT_SECONDS = 60
_BASIC_VARIABLES = ("PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")

_REAL_DIRECTORIES = """
for path; do
  case $path in "~/"*) path=$HOME/${path#"~/"};; esac
  [ -d "$path" ] && cd -P -- "$path" 2>/dev/null && printf %s "$PWD"
  printf '\\0'
done"""
_STATE_DIRECTORY = 'path=${XDG_STATE_HOME:-$HOME/.local/state}/shunter/$1; mkdir -p "$path" && cd -P "$path" && pwd'


class Shell:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._environment: tuple[float, tuple[str, ...], dict[str, str]] = (0, (), {})

    def run(self, script: str, *arguments: str) -> str:
        """Arguments reach the script as data. It runs under sh, whatever the host's own shell is."""
        command = shlex.join(["sh", "-c", script, "sh", *arguments])
        started = self._client.call("POST", "/shell", {"command": command, "timeout": _SECONDS * 1000})
        path = f"/shell/{started['data']['id']}"
        ended = poll(
            lambda: self._client.call("GET", path)["data"],
            until=lambda shell: shell["status"] != "running",
            seconds=_SECONDS * 2,
        )
        output: str = self._client.call("GET", f"{path}/output", limit=_OUTPUT_BYTES)["data"]["output"]
        self._client.call("DELETE", path)
        if ended.get("exit") != 0:
            raise HostError(500, f"a command on the host ended {ended['status']}: {one_line(output, 300)}")
        return output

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

    def clean_environment(self, also: Sequence[str]) -> dict[str, str]:
        """The host's PATH, HOME and locale and the named variables: not its password, nor its API keys."""
        names = (*_BASIC_VARIABLES, *also)
        expires, asked, variables = self._environment
        if asked != names or time.monotonic() > expires:
            values = self._fields("printf '%s\\0' " + " ".join(f'"${name}"' for name in names))
            variables = {name: value for name, value in zip(names, values, strict=True) if value}
            self._environment = (time.monotonic() + _ENVIRONMENT_SECONDS, names, variables)
        return variables

    def running_for(self, session_ids: Iterable[str], directory: str | None) -> list[str]:
        shells, owners = self._client.call("GET", "/shell", directory=directory)["data"], set(session_ids)
        return [shell["id"] for shell in shells if shell["metadata"].get("sessionID") in owners]

    def kill(self, shell_id: str, directory: str | None) -> None:
        self._client.call("DELETE", f"/shell/{shell_id}", directory=directory)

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
