"""Asks about the directories and the environment of a host's machine."""

import shlex
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from shunter.shared.config import Options
from shunter.shared.runtime import Runtime
from shunter.shared.store.reader import Store

if TYPE_CHECKING:
    from shunter.shared.opencode.shell import Shell

_ARGUMENT_BYTES = 50_000  # Linux takes a command of 128 KiB, and quoting adds to it
_BASIC_VARIABLES = ("PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")

_REAL_DIRECTORIES = """
for path; do
  case $path in "~/"*) path=$HOME/${path#"~/"};; esac
  [ -d "$path" ] && cd -P -- "$path" 2>/dev/null && printf %s "$PWD"
  printf '\\0'
done"""
_STATE_DIRECTORY = 'path=${XDG_STATE_HOME:-$HOME/.local/state}/shunter/$1; mkdir -p "$path" && cd -P "$path" && pwd'


def real_directories(shell: "Shell", paths: Iterable[str]) -> dict[str, str]:
    """Maps each path that is a directory to the same with its symlinks resolved."""
    found: dict[str, str] = {}
    for group in _in_groups(dict.fromkeys(paths)):
        answers = _fields(shell, _REAL_DIRECTORIES, *group)
        found |= {path: real for path, real in zip(group, answers, strict=True) if real}
    return found


def state_directory(shell: "Shell", name: str) -> str:
    """Makes a directory of Shunter's own, and gives its path."""
    return shell.run(_STATE_DIRECTORY, name).splitlines()[-1]


def worker_environment(runtime: Runtime, store: Store | None = None) -> dict[str, str]:
    """Gives the host's PATH, HOME and locale and the variables that `env` lists: not its password, nor its API keys."""
    connected_at = (store or runtime.store).value(runtime.store.keys.host_connected(runtime.host_name))
    return _variables(runtime.shell, worker_variables(runtime.options), as_of=connected_at)


@lru_cache(maxsize=64)
def _variables(shell: "Shell", names: tuple[str, ...], *, as_of: str | None) -> dict[str, str]:
    """Asks the host again only when `as_of` changes."""
    values = _fields(shell, "printf '%s\\0' " + " ".join(f'"${name}"' for name in names))
    return {name: value for name, value in zip(names, values, strict=True) if value}


def worker_variables(options: Options) -> tuple[str, ...]:
    """Names the host's variables that Workers and the operator's commands get."""
    return (*_BASIC_VARIABLES, *options.env)


def _fields(shell: "Shell", script: str, *arguments: str) -> list[str]:
    # The first NUL sets the fields apart from whatever the host's shell prints as it starts.
    return shell.run(f"printf '\\0'; {script}", *arguments).split("\0")[1:-1]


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
