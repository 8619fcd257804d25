"""No cut of a stream shows any part of a secret."""

from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.opencode.activity import parse
from shunter.shared.rules.secrets import blank
from shunter.shared.rules.streamed_text import settled

SECRETS = ["abcabc", "bcabca-1", "first-line\nsecond-line"]


def test_only_what_may_begin_a_secret_is_held_back():
    assert settled("It is first-li", SECRETS) == "It is "
    assert settled("It is first-lid.", SECRETS) == "It is first-lid."


@given(st.lists(st.sampled_from(["a", "bc", "abc", "-1", " ", "first-line", "second-", "line"]), max_size=12))
def test_whatever_is_shown_early_begins_the_whole_text_as_that_is_blanked(pieces):
    text = "".join(pieces)

    for cut in range(len(text) + 1):
        assert blank(text, SECRETS).startswith(blank(settled(text[:cut], SECRETS), SECRETS))


def texts(*events):
    part = {"sessionID": "ses_1", "assistantMessageID": "msg_1", "ordinal": 0}
    return [it.text for it in parse({"type": f"session.text.{name}", "data": part | data} for name, data in events)]


def test_a_character_that_is_cut_in_two_is_given_whole():
    assert texts(("started", {}), ("delta", {"delta": "a\ud83d"}), ("delta", {"delta": "\ude00"})) == ["a", "a😀"]


def test_a_text_whose_start_was_missed_is_given_only_whole():
    assert texts(("delta", {"delta": "-line"}), ("ended", {"text": "first-line"})) == ["first-line"]
