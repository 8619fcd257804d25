"""Decides how much of a text that is still arriving may be shown."""

from collections.abc import Iterable


def settled(text: str, secrets: Iterable[str]) -> str:
    """Gives the longest start of `text` in which `blank` would do the same whatever comes next."""
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    end = len(text)
    # Holding back the start of one secret can cut through another, which is then held back too.
    while cut := [start for line in lines for start in _starts_across(text, end, line)]:
        end = min(cut)
    return text[:end]


def _starts_across(text: str, end: int, line: str) -> Iterable[int]:
    """Yields each place before `end` where `line` stands, or may yet, and goes on past `end`."""
    starts = range(max(0, end - len(line) + 1), end)
    return (start for start in starts if line.startswith(text[start : start + len(line)]))
