"""Vendors deliver in any order, and announce one failed commit several times."""

import pytest

from shunter.shared.rules.messages import About, Act, Message, Situation, judge


@pytest.mark.parametrize(
    ("text", "at", "act"), [("stop", 9, Act.IGNORE), ("stop", 11, Act.STOP), ("go", 4, Act.IGNORE), ("go", 6, Act.TAKE)]
)
def test_what_was_written_last_decides_between_a_request_and_a_stop(text, at, act):
    assert judge(Message("id", "place", text, at=at, addressed=True), Situation(asked_at=10, stopped_at=5))[0] is act


@pytest.mark.parametrize(
    ("commit", "left", "act"), [("a", 0, Act.TAKE), ("b", 0, Act.GIVE_UP), ("a", -1, Act.IGNORE), ("b", 1, Act.TAKE)]
)
def test_check_rounds_counts_commits_however_many_workflows_fail_on_one(commit, left, act):
    thread = Situation(failed_commit="a", pushed=["a", "b"], checks_left=left)

    assert judge(Message("id", "place", about=About.FAILED_CHECK, commit=commit), thread)[0] is act
