import pytest
from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.channels.messages import About, ChannelMessage, Disposition, ThreadState, judge
from shunter.shared.channels.posts import MOST_PIECES, pieces
from shunter.shared.rules.addresses import message_id

CHECK = {"about": About.FAILED_CHECK, "commit": "abc"}


@pytest.mark.parametrize(
    ("message", "thread", "act"),
    [
        ({"addressed": True}, None, Disposition.TAKE),
        ({}, None, Disposition.IGNORE),
        ({"addressed": True, "text": "stop"}, None, Disposition.IGNORE),
        ({"addressed": True, "text": "Stop!"}, ThreadState(), Disposition.STOP),
        ({"addressed": True, "text": "stop the retries"}, ThreadState(), Disposition.TAKE),
        (
            {"addressed": True, "text": "stop", "ignored": "a stranger"},
            ThreadState(unfinished=True),
            Disposition.IGNORE,
        ),
        ({}, ThreadState(unfinished=True), Disposition.TAKE),
        ({}, ThreadState(), Disposition.REMEMBER),
        ({}, ThreadState(unfinished=True, muted=True), Disposition.REMEMBER),
        ({"addressed": True}, ThreadState(muted=True), Disposition.TAKE),
        ({"about": About.REVIEW}, ThreadState(by_link=True), Disposition.TAKE),
        ({"about": About.REVIEW}, ThreadState(), Disposition.REMEMBER),
        ({"about": About.CLOSING, "at": 5}, ThreadState(asked_at=4), Disposition.STOP),
        ({"about": About.CLOSING, "at": 5}, ThreadState(asked_at=6), Disposition.IGNORE),
        (CHECK, ThreadState(pushed=["abc"], checks_left=1), Disposition.TAKE),
        (CHECK, ThreadState(pushed=["def"], checks_left=1), Disposition.IGNORE),
        (CHECK, ThreadState(pushed=["abc"], checks_left=1, muted=True), Disposition.IGNORE),
        (CHECK, ThreadState(pushed=["abc"], checks_left=0), Disposition.GIVE_UP),
        (CHECK, ThreadState(pushed=["abc"], checks_left=-1), Disposition.IGNORE),
    ],
)
def test_what_starts_work(message, thread, act):
    assert judge(ChannelMessage("id", "place", **message), thread)[0] is act


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("Acme/Shop/issues/12", "acme/shop#12"),
        ("acme/shop/pull/12#issuecomment-34", "issuecomment-34"),
        ("acme/shop/pull/12#pullrequestreview-34", "pullrequestreview-34"),
        ("acme/shop/pull/12/files#r34", "discussion_r34"),
        ("archives/C1A/p1700000000000200?thread_ts=1.2", "C1A/1700000000.000200"),
        ("acme/shop", None),
    ],
)
def test_a_messages_url_gives_its_id(path, name):
    assert message_id(f"https://vendor.example/{path}") == name


@given(st.lists(st.sampled_from(["```\n", "~~~~\n", "word ", "\n", " " * 300, "x" * 170]), max_size=40))
def test_no_piece_is_blank_or_too_long_and_the_end_is_kept(parts):
    found = pieces("".join(parts) + "\nOutcome: done", 300)

    assert all(piece.strip() and len(piece) <= 300 for piece in found)
    assert (len(found) <= MOST_PIECES, found[-1].endswith("Outcome: done")) == (True, True)


def test_a_code_block_that_is_cut_is_closed_and_opened_again_with_no_line_lost():
    lines = [f"line {number}" for number in range(60)]

    found = pieces("\n".join(["```", *lines, "```"]), 300)

    assert [piece.count("```") for piece in found] == [2] * len(found)
    assert [line for piece in found for line in piece.splitlines() if line != "```"] == lines
