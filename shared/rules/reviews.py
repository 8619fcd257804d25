"""Reads a reviewer's answer."""

import re
from collections.abc import Sequence

from shunter.shared.records.workspace import Finding, Judgement

_LINE = re.compile(r"^\W*(?:item\W*)?(\d{1,2})\W+(met|unmet|not met|unclear)\b\W*(.*)$", re.IGNORECASE | re.MULTILINE)


def findings(acceptance: Sequence[str], answer: str) -> list[Finding]:
    """One for each item, or none if the answer judges nothing. An item that it leaves out is unclear, never met."""
    judged = {
        int(number): (Judgement(word.lower().replace("not ", "un")), reason.strip()[:1000])
        for number, word, reason in _LINE.findall(answer)
    }
    if not judged:
        return []
    results = (judged.get(number, (Judgement.UNCLEAR, "not judged")) for number in range(1, len(acceptance) + 1))
    return [
        Finding(item=item, judgement=judgement, reason=reason)
        for item, (judgement, reason) in zip(acceptance, results, strict=True)
    ]
