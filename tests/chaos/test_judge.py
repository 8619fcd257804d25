"""Each of the judge's counts can rise."""

import pytest

from chaos.judge import Said, Transcript, judge
from chaos.outside import Reply
from shunter.shared import ids

TICKET = "tk_0123456789ab"
ACKNOWLEDGED = {"Job 1 of T1": 10, "Job 2 of T1": 20}


def job(number):
    return Said("prompt", f"<trigger-a>\nJob {number} of T1\n</trigger-a>")


def answer(number):
    return Said("answer", f"Report {number:012}.", id=f"step-{number}")


def notice(number, status="done"):
    return Said("prompt", f"Worker w reported on ticket {TICKET} (now {status}). {answer(number).text}")


def reply(number):
    return Reply("T1", answer(number).text, TICKET, 0)


def compaction(after, at):
    return Said("compaction", at=at, id=ids.message("w", "compaction", f"step-{after}"))


SOUND = {
    "worker": [job(1), answer(1), compaction(1, at=15), job(2), answer(2)],
    "router": [notice(1), notice(2)],
    "replies": [reply(1), reply(2)],
    "others": [],
}


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({}, None),
        ({"worker": [job(1), answer(1), answer(2)]}, "triggers lost"),
        ({"worker": [job(1), answer(1), job(1), job(2), answer(2)]}, "triggers doubled"),
        ({"worker": [job(2), answer(1), job(1), answer(2)]}, "triggers out of order"),
        ({"others": [Transcript("twin", "T1", [])]}, "extra Workers"),
        ({"router": [notice(2)]}, "reports lost"),
        ({"router": [notice(1), notice(2), notice(1)]}, "reports doubled"),
        ({"replies": [reply(1)]}, "replies lost"),
        ({"replies": [reply(1), reply(2), reply(2)]}, "replies doubled"),
        ({"replies": [reply(2), reply(1)]}, "replies out of order"),
        ({"replies": [reply(1), reply(2), Reply("T1", "It failed.", None, 0)]}, "replies that are no report"),
        ({"worker": [job(1), answer(1), compaction(1, at=22), job(2), answer(2)]}, "stale compactions"),
        ({"worker": [job(1), answer(1), job(2), answer(2), compaction(1, at=20.1)]}, "stale compactions"),
        ({"router": [notice(1, "in_progress"), notice(2, "in_progress")]}, "tickets unfinished"),
    ],
)
def test_the_judge_names_what_is_wrong_and_nothing_else(change, count):
    case = SOUND | change
    transcripts = [Transcript("w", "T1", case["worker"]), Transcript("r", None, case["router"]), *case["others"]]

    assert list(judge(transcripts, ACKNOWLEDGED, case["replies"]).failures) == ([count] if count else [])
