"""Vendors deliver in any order, and announce one failed commit several times."""

import pytest

from shunter.shared.channels.messages import About, ChannelMessage, Disposition, ThreadState, judge


@pytest.mark.parametrize(
    ("text", "at", "act"),
    [
        ("stop", 9, Disposition.IGNORE),
        ("stop", 11, Disposition.STOP),
        ("go", 4, Disposition.IGNORE),
        ("go", 6, Disposition.TAKE),
    ],
)
def test_what_was_written_last_decides_between_a_request_and_a_stop(text, at, act):
    assert (
        judge(ChannelMessage("id", "place", text, at=at, addressed=True), ThreadState(asked_at=10, stopped_at=5))[0]
        is act
    )


@pytest.mark.parametrize(
    ("commit", "left", "act"),
    [
        ("a", 0, Disposition.TAKE),
        ("b", 0, Disposition.GIVE_UP),
        ("a", -1, Disposition.IGNORE),
        ("b", 1, Disposition.TAKE),
    ],
)
def test_check_rounds_counts_commits_however_many_workflows_fail_on_one(commit, left, act):
    thread = ThreadState(failed_commit="a", pushed=["a", "b"], checks_left=left)

    assert judge(ChannelMessage("id", "place", about=About.FAILED_CHECK, commit=commit), thread)[0] is act
