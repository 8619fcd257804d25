"""Reads traces from the lines of a CSV file, one request a row."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from shunter.shared.errors import InvalidError
from shunter.shared.idle.records import Activity, ModelRequest
from shunter.shared.idle.replay import Recorded, Trace
from shunter.shared.text import clip

COLUMNS = ("trace", "t", "in", "prefix_shared", "static_tokens", "stop", "api_time")
_HEADER_FIX = f"start the file with the columns {', '.join(COLUMNS)}, separated by commas, semicolons or tabs"

_PHASES = {
    "end_turn": Activity.IDLE,
    **dict.fromkeys(("tool_use", "", "max_tokens", "stop_sequence", "pause_turn", "refusal"), Activity.WAITING),
}
_TOKENS = re.compile(r"[0-9]{1,9}")
_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def parse_traces(lines: Sequence[str]) -> list[Trace]:
    """Sorts the traces by name, and each by time, so that the order of the rows does not matter."""
    requests: defaultdict[str, list[Recorded]] = defaultdict(list)
    for row in _rows(lines):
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
        return self._cells["trace"]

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
        if _TOKENS.fullmatch(self._cells[column]):
            return int(self._cells[column])
        raise self._fault(column, "write a whole number of tokens in digits only, such as 71175")

    def _seconds(self, column: str) -> float:
        text = self._cells[column]
        # Where cells are split by semicolons, 1.234 often means 1234.
        if ("," in text or self._delimiter == ";") and _MAYBE_THOUSANDS.fullmatch(text):
            raise self._fault(column, "that could be thousands or decimals; write it as 1234 or as 1.23")
        if not _SECONDS.fullmatch(text):
            raise self._fault(column, "write seconds as a plain number, such as 1234.5")
        return float(text)

    def _fault(self, column: str, fix: str) -> InvalidError:
        found = repr(clip(self._cells[column], 40)) if self._cells[column] else "empty"
        return InvalidError(f"line {self._line}: {column} is {found}; {fix}")


def _rows(lines: Sequence[str]) -> Iterator[_Row]:
    try:
        delimiter = csv.Sniffer().sniff(next(filter(str.strip, lines), ""), delimiters=",;\t").delimiter
    except csv.Error:
        raise InvalidError(f"line 1: there is no header; {_HEADER_FIX}") from None
    table = csv.DictReader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    reader = table.reader
    try:
        header = next((cells for cells in reader if "".join(cells).strip()), [])
        table.fieldnames = names = _column_names(header, reader.line_num)
        for row in table:
            # DictReader fills a short row with None, and lists a long row's extra cells under None.
            cells = [*(row[name] for name in names if row[name] is not None), *row.get(None, ())]
            if not "".join(cells).strip():
                continue
            if len(cells) != len(names):
                raise InvalidError(
                    f"line {reader.line_num}: {len(cells)} cells under {len(names)} columns; fix or remove the row"
                )
            yield _Row(reader.line_num, {column: row[column].strip() for column in COLUMNS}, delimiter)
    except csv.Error as error:
        raise InvalidError(f"line {reader.line_num}: {error}; check the quotes up to there") from None


def _column_names(header: Sequence[str], line: int) -> list[str]:
    names = [name.strip().lower() for name in header]
    if missing := [column for column in COLUMNS if column not in names]:
        raise InvalidError(f"line {line}: the header lacks {', '.join(missing)}; {_HEADER_FIX}")
    if repeated := [column for column in COLUMNS if names.count(column) > 1]:
        raise InvalidError(f"line {line}: the header repeats {', '.join(repeated)}; keep one of each")
    return names
