"""Which directories a message names, which one it most likely means, and where work may go."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

_CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_PATH_START = re.compile(rf"(?:(?<![\w/:.~<-])|(?<=[{_CJK}]))~?/(?=[^\s/])")
# A path can stop before a space or punctuation, or anywhere in CJK text, which has no spaces between words.
_PATH_END = re.compile(rf"(?=[\s\"'`<>)\]}}]|[.,;:!?]+(?:[\s\"')]|$)|$)|(?<!/)(?=[{_CJK}])")
_LONGEST_PATH = 300
_MOST_MENTIONS = 10
_MOST_READINGS = 24
_SCANNED = 20_000


def mentions(text: str) -> list[list[str]]:
    """Each absolute path in the text, as the ways to read it, longest first. Only the host knows which is real.

    No reading stops at a slash, so naming a place that does not exist names none of its parents.
    """
    text = text[:_SCANNED]
    found: list[list[str]] = []
    for start in _PATH_START.finditer(text):
        rest = text[start.start() : start.start() + _LONGEST_PATH].splitlines()[0].split("\0")[0]
        readings = [rest[: end.start()].replace("\\ ", " ") for end in _PATH_END.finditer(rest)]
        found.append([reading for reading in readings if reading.strip("~/")][:_MOST_READINGS][::-1])
        if len(found) == _MOST_MENTIONS:
            break
    return found


def meant(mentioned: Iterable[Sequence[str]], real: Mapping[str, str]) -> list[str]:
    """The real path of each mention's longest reading that exists."""
    existing = ([real[reading] for reading in readings if reading in real] for readings in mentioned)
    return list(dict.fromkeys(paths[0] for paths in existing if paths))


def is_within(directory: str, places: Iterable[str]) -> bool:
    return any(PurePosixPath(directory).is_relative_to(place) for place in places)


def aliases(projects: Mapping[str, str], used: Iterable[str]) -> dict[str, list[str]]:
    known = {name.lower(): [directory] for name, directory in projects.items()}
    for directory in used:
        fits = known.setdefault(PurePosixPath(directory).name.lower(), [])
        if directory not in fits:
            fits.append(directory)
    return known


@dataclass(frozen=True)
class Hint:
    directories: Sequence[str]  # more than one is a question for the sender
    because: str


def hint(
    text: str, *, named: Sequence[str], remembered: str | None, known: Mapping[str, list[str]], default: str | None
) -> Hint:
    if named:
        return Hint(named, "named in the message")
    if remembered:
        return Hint([remembered], "remembered for this thread")
    lowered = text[:_SCANNED].lower()
    said = [alias for alias in known if alias in lowered and _has_word(lowered, alias)]
    if fits := list(dict.fromkeys(directory for alias in said for directory in known[alias])):
        return Hint(fits, "a known alias" if len(fits) == 1 else "ambiguous: ask which is meant")
    if default:
        return Hint([default], "the default: say that you used it")
    return Hint([], "none known: ask for a path if the request needs one")


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![a-z0-9_-]){re.escape(word)}(?![a-z0-9_-])", text) is not None
