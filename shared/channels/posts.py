"""Splits a reply to fit a post."""

import re
from collections.abc import Iterator

MOST_PIECES = 6

_FENCE = re.compile(r" {0,3}(`{3,20}|~{3,20})")
_LEFT_OUT = "[Part of this reply is left out. `shunter thread` shows it whole.]\n\n"
_SPARE = len(_LEFT_OUT) + 50  # and a fence at each end


def pieces(text: str, limit: int) -> list[str]:
    """Cuts between lines, and closes and reopens a code block. The end, which has the verdict, is always kept."""
    if len(text) <= limit:
        return [text]
    room, found, piece, fence = limit - _SPARE, [], "", ""
    for line in _lines(text, room):
        if len(piece) + len(line) > room and piece.strip():
            found.append(piece.rstrip() + (f"\n{fence}" if fence else ""))
            piece = f"{fence}\n" if fence else ""
        piece = piece + line if piece.strip() else line
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
    found += [piece.rstrip()] if piece.strip() else []
    return found if len(found) <= MOST_PIECES else [*found[: MOST_PIECES - 1], _LEFT_OUT + found[-1]]


def _lines(text: str, longest: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        while len(line) > longest:
            cut = line.rfind(" ", 0, longest) + 1 or longest
            yield line[:cut]
            line = line[cut:]
        yield line
