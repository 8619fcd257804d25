import pytest
from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.rules.addresses import message_id
from shunter.shared.rules.messages import About, Act, Message, Situation, judge
from shunter.shared.rules.posts import MOST_PIECES, blanked, pieces

CHECK = {"about": About.FAILED_CHECK, "commit": "abc"}


@pytest.mark.parametrize(
    ("message", "thread", "act"),
    [
        ({"addressed": True}, None, Act.TAKE),
        ({}, None, Act.IGNORE),
        ({"addressed": True, "text": "stop"}, None, Act.IGNORE),
        ({"addressed": True, "text": "Stop!"}, Situation(), Act.STOP),
        ({"addressed": True, "text": "stop the retries"}, Situation(), Act.TAKE),
        ({"addressed": True, "text": "stop", "ignored": "a stranger"}, Situation(unfinished=True), Act.IGNORE),
        ({}, Situation(unfinished=True), Act.TAKE),
        ({}, Situation(), Act.REMEMBER),
        ({}, Situation(unfinished=True, muted=True), Act.REMEMBER),
        ({"addressed": True}, Situation(muted=True), Act.TAKE),
        ({"about": About.REVIEW}, Situation(by_link=True), Act.TAKE),
        ({"about": About.REVIEW}, Situation(), Act.REMEMBER),
        ({"about": About.CLOSING, "at": 5}, Situation(asked_at=4), Act.STOP),
        ({"about": About.CLOSING, "at": 5}, Situation(asked_at=6), Act.IGNORE),
        (CHECK, Situation(pushed=["abc"], checks_left=1), Act.TAKE),
        (CHECK, Situation(pushed=["def"], checks_left=1), Act.IGNORE),
        (CHECK, Situation(pushed=["abc"], checks_left=1, muted=True), Act.IGNORE),
        (CHECK, Situation(pushed=["abc"], checks_left=0), Act.GIVE_UP),
        (CHECK, Situation(pushed=["abc"], checks_left=-1), Act.IGNORE),
    ],
)
def test_what_starts_work(message, thread, act):
    assert judge(Message("id", "place", **message), thread)[0] is act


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


def test_each_line_of_a_secret_is_blanked():
    assert blanked("a first-line\r\nsecond-line b", ["first-line\nsecond-line", "b"]) == "a [secret]\r\n[secret] b"
