"""Converts the events of a model's response, as it streams, to Shunter's shapes. Nothing here is blanked yet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

EVENTS = (
    "session.tool.input.started",
    "session.tool.called",
    "session.text.started",
    "session.text.delta",
    "session.text.ended",
)

_TELLING_INPUTS = ("command", "pattern", "path", "url", "description")
_UNFINISHED_KEPT = 1000  # an interrupted call or text may never be ended


@dataclass(frozen=True)
class Streamed:
    id: str  # the same for every listener
    session_id: str
    step: str


@dataclass(frozen=True)
class ToolCalled(Streamed):
    name: str
    argument: str


@dataclass(frozen=True)
class TextGrew(Streamed):
    text: str  # all of it so far
    is_whole: bool


def parse(events: Iterable[dict[str, Any]]) -> Iterator[ToolCalled | TextGrew]:
    """A text that began before the connection did is given only once it is whole."""
    unfinished: dict[str, str] = {}  # each call's name, and each text so far
    for event in (event for event in events if event["type"] in EVENTS):
        data = event["data"]
        session_id, step = data["sessionID"], data["assistantMessageID"]
        part = f"{step}:{data.get('id', data.get('ordinal'))}"
        match event["type"].removeprefix("session."):
            case "tool.input.started" | "text.started":
                unfinished[part] = data.get("name", "")
                if len(unfinished) > _UNFINISHED_KEPT:
                    del unfinished[next(iter(unfinished))]
            case "tool.called":
                yield ToolCalled(event["id"], session_id, step, unfinished.pop(part, "tool"), _argument(data["input"]))
            case "text.delta" if part in unfinished:
                unfinished[part] = _joined(unfinished[part], data["delta"])
                yield TextGrew(part, session_id, step, _without_half(unfinished[part]), is_whole=False)
            case "text.ended":
                unfinished.pop(part, None)
                yield TextGrew(part, session_id, step, data["text"], is_whole=True)


def _argument(given: object) -> str:
    telling = [given[name] for name in _TELLING_INPUTS if name in given] if isinstance(given, dict) else []
    return " ".join(_values(telling or given))


def _values(given: object) -> Iterator[str]:
    """Yields the values bare, since a secret would not be found once JSON had escaped it."""
    if isinstance(given, dict | list):
        for value in given.values() if isinstance(given, dict) else given:
            yield from _values(value)
    elif given is not None:
        yield str(given)


def _joined(text: str, delta: str) -> str:
    """JavaScript can cut a string inside a surrogate pair."""
    seam = (text[-1:] + delta[:1]).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return text[:-1] + seam + delta[1:]


def _without_half(text: str) -> str:
    return text[:-1] if "\ud800" <= text[-1:] <= "\udbff" else text
