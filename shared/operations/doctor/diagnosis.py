"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

from shunter.shared.text import without_logins


@dataclass(frozen=True)
class Diagnosis:
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None


def ok(detail: str) -> Diagnosis:
    return Diagnosis("ok", without_logins(detail))


def failed(detail: str, fix: str) -> Diagnosis:
    return Diagnosis("failed", without_logins(detail), without_logins(fix))
