"""The log's two forms: JSON for a program, and the same event in words for a terminal."""

import json
import logging
from contextlib import suppress
from datetime import UTC, datetime

from shunter.shared.text import printable


class AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            entry["traceback"] = self.formatException(record.exc_info)
        return "\n".join(json.dumps(entry | line) for line in getattr(record, "lines", [{}]))


class InWords(AsJson):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(in_words, super().format(record).split("\n")))


def in_words(line: str) -> str:
    """A line that `AsJson` did not write comes back as it is."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entry = json.loads(line)
        at, level, event = datetime.fromisoformat(entry.pop("at")), entry.pop("level"), entry.pop("event")
        traceback = entry.pop("traceback", "")
        ids = (",".join(value) if isinstance(value, list) else value for value in entry.values())
        words = " ".join([f"{at.astimezone():%H:%M:%S} {level:<7}", *event.split(), *ids])
        return printable(f"{words}\n{traceback}".rstrip())
    return line
