"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None


def ok(detail: str) -> Diagnosis:
    return Diagnosis("ok", detail)


def failed(detail: str, fix: str) -> Diagnosis:
    return Diagnosis("failed", detail, fix)
