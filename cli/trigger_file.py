"""Reading triggers as people save and pipe them."""

from typing import Any, BinaryIO

from shunter.shared.errors import InvalidError, TooLargeError
from shunter.shared.operations.incoming import BODY_BYTES, parse_json, with_defaults


def read_text(file: BinaryIO) -> str:
    data = file.read(BODY_BYTES + 1)
    if len(data) > BODY_BYTES:
        raise TooLargeError(f"{file.name} is over {BODY_BYTES:,} bytes; send it in parts")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(f"{file.name}, line {line}: not UTF-8; save it as UTF-8") from None


def read_lines(file: BinaryIO, defaults: dict[str, str]) -> dict[str, Any]:
    """Each line's trigger, by where it stands, over the defaults."""
    lines = read_text(file).replace("\r", "\n").split("\n")
    places = {f"{file.name}, line {number}": line for number, line in enumerate(lines, 1) if line.strip()}
    if not places:
        raise InvalidError(f"{file.name} holds no triggers; write one JSON object a line")
    items = {where: parse_json(line, where) for where, line in places.items()}
    return {where: with_defaults(item, defaults) for where, item in items.items()}
