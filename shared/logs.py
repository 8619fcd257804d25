"""Writes the log: JSON for a program, or the same event in words for a terminal."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from shunter.shared.rules.secrets import blank
from shunter.shared.text import printable, without_logins

_NAMES = ("event", "route", "ticketID", "sessionID", "triggerIDs")

log = logging.getLogger("shunter")
hidden: set[str] = set()  # the process's own secrets, which a library's error may quote


class CommitLog:
    """A transition's log.

    It takes IDs and no free text, so no conversation can reach it. Like events share one line.
    """

    def __init__(self) -> None:
        self._triggers: dict[tuple[str | None, ...], list[str]] = {}

    def add(
        self,
        event: str,
        triggers: Iterable[str] = (),
        *,
        route: str | None = None,
        ticket_id: str | None = None,
        session_id: str | None = None,
    ) -> None:
        self._triggers.setdefault((event, route, ticket_id, session_id), []).extend(triggers)

    def write(self) -> None:
        """Writes one record with a line for each event, since a record costs several times what a line does."""
        if self._triggers and log.isEnabledFor(logging.INFO):
            lines = [
                {name: value for name, value in zip(_NAMES, (*event, triggers), strict=True) if value}
                for event, triggers in self._triggers.items()
            ]
            log.info("committed", extra={"lines": lines})


class AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": _fit_to_log(record.getMessage()),
        }
        if record.exc_info and record.exc_info[0]:
            entry["traceback"] = _fit_to_log(self.formatException(record.exc_info))
        return "\n".join(json.dumps(entry | line) for line in getattr(record, "lines", [{}]))


def _fit_to_log(text: str) -> str:
    return blank(without_logins(text), hidden)


class InWords(AsJson):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(in_words, super().format(record).split("\n")))


def in_words(line: str) -> str:
    """Puts a JSON log line into words. One that `AsJson` did not write comes back as it is."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entry = json.loads(line)
        at, level, event = datetime.fromisoformat(entry.pop("at")), entry.pop("level"), entry.pop("event")
        traceback = entry.pop("traceback", "")
        ids = (",".join(value) if isinstance(value, list) else value for value in entry.values())
        words = " ".join([f"{at.astimezone():%H:%M:%S} {level:<7}", *event.split(), *ids])
        return printable(f"{words}\n{traceback}".rstrip())
    return line
