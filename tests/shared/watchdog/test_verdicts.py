import pytest
from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.records.session import Verdict
from shunter.shared.records.transcript import Fault, FaultKind, ModelStep, Prompt, ToolCall
from shunter.shared.watchdog import loops
from shunter.shared.watchdog.verdicts import Symptoms, judge

BUILD = ToolCall("shell", "shell make", running=True, limit_seconds=500)
NO_LIMIT = ToolCall("shell", "shell make", running=True)
OVERLOADED = Fault(kind=FaultKind.PASSING, message="overloaded")


@pytest.mark.parametrize(
    ("signs", "verdict"),
    [
        (Symptoms(99), Verdict.WORKING),
        (Symptoms(100), Verdict.STALLED),
        (Symptoms(199), Verdict.STALLED),
        (Symptoms(200), Verdict.HUNG),
        (Symptoms(499, running_calls=[NO_LIMIT, BUILD]), Verdict.IN_TOOL),
        (Symptoms(500, running_calls=[BUILD]), Verdict.HUNG),
        (Symptoms(100, running_calls=[NO_LIMIT]), Verdict.STALLED),
        (Symptoms(9999, asking=True), Verdict.ASKING),
        (Symptoms(9999, retrying=OVERLOADED), Verdict.RETRYING),
        (Symptoms(9999, cut_off=True), Verdict.CUT_OFF),
        (Symptoms(0, looping=True, running_calls=[BUILD]), Verdict.LOOPING),
    ],
)
def test_each_kind_of_quiet_has_its_verdict(signs, verdict):
    assert judge(signs, stall_seconds=100)[0] is verdict


def transcript(letters):
    """A letter is a step with that call and result, `_` one that sleeps, and `!` a prompt."""
    return [
        Prompt("m", 0, "", by_person=False)
        if letter == "!"
        else ModelStep("m", 0, True, False, "", (ToolCall("shell", fingerprint=letter, pauses=letter == "_"),))
        for letter in letters
    ]


@pytest.mark.parametrize(
    ("letters", "is_loop"),
    [
        ("aaaa", True),
        ("xyzaaaa", True),
        ("abababab", True),
        ("abcabcabcabc", True),
        ("aaa", False),
        ("aaaab", False),
        ("abacadae", False),
        ("a_a_a_a_", False),
        ("aa!aa", False),
    ],
)
def test_a_loop_is_the_same_steps_with_the_same_results_and_no_pause(letters, is_loop):
    assert bool(loops.cycle(loops.with_steps([], transcript(letters)), loops.WARN_AT)) is is_loop


@given(st.text("ab_!", max_size=40), st.integers(0, 40))
def test_how_a_transcript_is_split_between_looks_makes_no_difference(letters, split):
    messages = transcript(letters)

    assert loops.with_steps(loops.with_steps([], messages[:split]), messages[split:]) == loops.with_steps([], messages)


def test_a_cycle_has_one_name_wherever_in_it_the_session_is():
    names = {loops.cycle(loops.with_steps([], transcript("abc" * 4 + tail)), 3) for tail in ("", "a", "ab")}

    assert len(names) == 1
    assert None not in names
