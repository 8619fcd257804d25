"""Traces from the lines of a CSV file, one request a row."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shunter.shared.errors import InvalidError
from shunter.shared.idle.records import Activity, ModelRequest
from shunter.shared.idle.replay import Recorded, Trace
from shunter.shared.text import clip

COLUMNS = ("trace", "t", "in", "prefix_shared", "static_tokens", "stop", "api_time")

_PHASES = {
    "end_turn": Activity.IDLE,
    **dict.fromkeys(("tool_use", "", "max_tokens", "stop_sequence", "pause_turn", "refusal"), Activity.WAITING),
}
_TOKENS = re.compile(r"([0-9]{1,9})(?:[.,]00?)?")
_SECONDS = re.compile(r"[0-9]{1,12}(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def parse_traces(lines: Iterable[str]) -> list[Trace]:
    """In order of name, and each in order of time, so that the order of the rows does not matter."""
    requests: defaultdict[str, list[Recorded]] = defaultdict(list)
    for row in _rows(iter(lines)):
        requests[row.trace()].append(row.recorded())
    if not requests:
        raise InvalidError("there are no requests under the header; add one row for each")
    # Shorter names first, so that 2 comes before 10.
    return [Trace(sorted(requests[name])) for name in sorted(requests, key=lambda name: (len(name), name))]


class _Row:
    def __init__(self, line: int, cells: dict[str, str], delimiter: str) -> None:
        self._line = line
        self._cells = cells
        self._delimiter = delimiter

    def trace(self) -> str:
        if not self._cells["trace"]:
            raise self._fault("trace", "name the session on every row")
        if self._cells["trace"].lower() in ("total", "totals", "sum"):
            raise self._fault("trace", "remove the row of totals, which is not a request")
        # Spreadsheets drop leading zeros.
        return self._cells["trace"].lstrip("0")

    def recorded(self) -> Recorded:
        phase = _PHASES.get(self._cells["stop"].lower())
        if phase is None:
            raise self._fault("stop", "write end_turn or tool_use, or leave it empty")
        request = ModelRequest(
            started_at=self._seconds("t"),
            context_tokens=self._tokens("in"),
            static_tokens=self._tokens("static_tokens"),
            response_seconds=self._seconds("api_time") if self._cells["api_time"] else 0.0,
            phase=phase,
        )
        return Recorded(request, self._tokens("prefix_shared"))

    def _tokens(self, column: str) -> int:
        if match := _TOKENS.fullmatch(self._cells[column]):
            return int(match[1])
        raise self._fault(column, "write a whole number of tokens with no separators, such as 71175")

    def _seconds(self, column: str) -> float:
        text = self._cells[column]
        if not _SECONDS.fullmatch(text):
            raise self._fault(column, "write seconds as a plain number, such as 1234.5")
        if ("," in text or self._delimiter == ";") and _MAYBE_THOUSANDS.fullmatch(text):
            raise self._fault(column, "that could be thousands or decimals; drop the separator, or round to 2 places")
        return float(text.replace(",", "."))

    def _fault(self, column: str, fix: str) -> InvalidError:
        found = repr(clip(self._cells[column], 40)) if self._cells[column] else "empty"
        return InvalidError(f"line {self._line}: {column} is {found}; {fix}")


def _rows(lines: Iterator[str]) -> Iterator[_Row]:
    header_line, delimiter, names = _header(lines)
    places = {column: names.index(column) for column in COLUMNS}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            line = header_line + reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) <= max(places.values()) or any(map(str.strip, cells[len(names) :])):
                raise InvalidError(
                    f"line {line}: {len(cells)} cells under {len(names)} columns; mend or remove the row"
                )
            named = {column: cells[place].strip() for column, place in places.items()}
            if named["t"].lower() != "t":  # files joined end to end repeat the header
                yield _Row(line, named, delimiter)
    except csv.Error as error:
        raise InvalidError(f"line {header_line + reader.line_num}: {error}; check the quotes up to there") from None


def _header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Its line number, delimiter and column names. Titles and comments above it are passed over."""
    for number, line in enumerate(lines, 1):
        delimiter = max(",;\t|", key=line.count)
        names = [re.sub(r"[\s-]+", "_", name.strip().strip("\"'").strip().lower()) for name in line.split(delimiter)]
        if len(set(names) & set(COLUMNS)) < 3:
            continue
        if missing := [column for column in COLUMNS if column not in names]:
            raise InvalidError(f"line {number}: the header lacks {', '.join(missing)}; the bill depends on each")
        if repeated := [column for column in COLUMNS if names.count(column) > 1]:
            raise InvalidError(f"line {number}: the header repeats {', '.join(repeated)}; keep one of each")
        return number, delimiter, names
    raise InvalidError(f"there is no header; line 1 should name the columns {', '.join(COLUMNS)}")
