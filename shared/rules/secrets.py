"""Tells which values are credentials, and blanks them in text."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

BLANK = "[secret]"

_SHORTEST = 6  # anything shorter would blank ordinary words
_TELLING_NAME = re.compile(r"key|token|secret|pass|pwd|credential|auth|cookie|salt", re.IGNORECASE)
_NAME_OF_A_SETTING = re.compile(r"(file|path|dir|url|uri|host|name|user|author|type|id|header|email)s?$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^\s/]+)@")
_RANDOM_RUN = re.compile(r"[A-Za-z0-9+_-]{20,}")
_LINE_OF_A_KEY = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")
_WORDS = re.compile(r"[A-Za-z]+\d{0,2}|\d+")
_SETTING = re.compile(r"""(?:export\s+)?["']?([\w.@/:-]+?)["']?\s*(?:=|:(?!//)(?=[\s"']))\s*(.*)""")
_QUOTED = re.compile(r"""(["'])(.*?)\1\s*,?\s*(?:#.*)?""")


def blank(text: str, secrets: Iterable[str]) -> str:
    """Removes secrets, each line of one by itself, since a key may be quoted with other line ends."""
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    for line in sorted(lines, key=len, reverse=True):
        if len(line) >= _SHORTEST:
            text = text.replace(line, BLANK)
    return text


def is_distinctive(value: str) -> bool:
    """Tells whether a value is unlikely to stand in a text by chance, as `postgres`, `true` or `3000` may."""
    return len(value) >= _SHORTEST and not re.fullmatch(r"[A-Za-z][a-z]{0,10}|[A-Z]{1,11}|[\d.]{1,11}[a-z]{0,2}", value)


def credentials_in(name: str, value: str) -> set[str]:
    """Gives the parts of a variable's value that look like credentials, by its name or by their own shape."""
    found: set[str] = set()
    for password in _URL_PASSWORD.findall(value):
        # A password that is a plain word is known only by its place.
        found |= {password, unquote(password)} if is_distinctive(password) else {f":{password}@"}
    if _TELLING_NAME.search(name) and not _NAME_OF_A_SETTING.search(name) and "://" not in value:
        found |= {line for line in map(str.strip, value.splitlines()) if is_distinctive(line) and line[:5] != "-----"}
    elif value.startswith(("/", "~/", "./")):
        return found
    return found | {run for run in _RANDOM_RUN.findall(value.replace("\\n", " ")) if _is_random(run)}


def credentials_in_file(text: str) -> set[str]:
    """Does the same for each line of a file of settings or keys: dotenv, INI, YAML, JSON or PEM."""
    found = set()
    for line in map(str.strip, text.replace("\ufeff", "").splitlines()):
        if _LINE_OF_A_KEY.fullmatch(line) and _is_random(line):
            found.add(line)
            continue
        name, value = setting.groups() if (setting := _SETTING.fullmatch(line)) else ("", line)
        quoted = _QUOTED.fullmatch(value)
        found |= credentials_in(name, quoted[2] if quoted else value.partition(" #")[0].strip())
    return found


def _is_random(run: str) -> bool:
    """Tells a token from a name such as `claude-sonnet-4-5-20250929`, whose every part is a word or a number."""
    return not all(_WORDS.fullmatch(part) for part in re.split(r"[+_-]+", run) if len(part) > 4)
