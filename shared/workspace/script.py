"""Loads the shell scripts that do git's work on a host, which need have no Python, and reads what they answer."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

Value = str | int | bool | Iterable[str] | None

_FOLDER = Path(__file__).parent / "scripts"


@cache
def text_of(name: str) -> str:
    """Gives the script whole: after the prelude, with the files that it sources, and those that it runs `inside`."""
    text = _with_sourced("prelude.sh") + _with_sourced(f"{name}.sh")
    return re.sub(r"(?<=inside )\./(\S+)\.sh", lambda found: shlex.quote(text_of(found[1])), text)


def _with_sourced(file: str) -> str:
    text = (_FOLDER / file).read_text()
    return re.sub(r"^\. \./(\S+)$", lambda found: _with_sourced(found[1]), text, flags=re.MULTILINE)


def arguments(variables: Mapping[str, Value]) -> list[str]:
    """Spells variables as the prelude reads them. False and None are empty, and a list has an item on each line."""

    def spelt(value: Value) -> str:
        if isinstance(value, bool) or value is None:
            return "yes" if value else ""
        return str(value) if isinstance(value, str | int) else "\n".join(value)

    return [f"{name}={spelt(value)}".replace("\0", "") for name, value in variables.items()]


class Answers:
    """A script's answers. They are NUL-separated `key=value` fields, which git's own output cannot be taken for."""

    def __init__(self, output: str) -> None:
        self._by_key: defaultdict[str, list[str]] = defaultdict(list)
        chatter, *fields = output.split("\0")
        for field in fields:
            if found := re.fullmatch(r"([a-z_]+)=(.*)", field, re.DOTALL):
                self._by_key[found[1]].append(found[2])
            else:
                chatter += field
        self.complaint = self.one("error") or chatter.strip()[-1000:]

    def all(self, key: str) -> list[str]:
        return self._by_key[key]

    def one(self, key: str) -> str:
        """Gives the last answer with this key, or an empty string."""
        return next(reversed(self._by_key[key]), "")

    def about(self, subject: str, key: str) -> list[str]:
        """Gives the answers with this key that begin with the word `subject`, without it."""
        return [answer.removeprefix(f"{subject} ") for answer in self._by_key[key] if answer.startswith(f"{subject} ")]
