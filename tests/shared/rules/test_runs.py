import pytest
from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.records.session import Run
from shunter.shared.records.transcript import Compaction, Ending, Message, ModelStep, Prompt, RunEnd, ToolCall
from shunter.shared.rules.runs import follow, settled_part

PROMPT = Prompt("prompt", 0, "Go.", by_person=False)
TYPED = Prompt("typed", 0, "Go.", by_person=True)
ANSWER = ModelStep("answer", 0, finished=True, is_answer=True, text="Done.")
CALL = ModelStep("call", 0, finished=True, is_answer=False, text="", calls=(ToolCall("shell", in_background=True),))
STREAMING = ModelStep("streaming", 0, finished=False, is_answer=False, text="")
COMPACTED, COMPACTING = Compaction("compacted", 0, finished=True), Compaction("compacting", 0, finished=False)
IDLE, FAILED = RunEnd("idle", 0, Ending.SUCCEEDED), RunEnd("failed", 0, Ending.FAILED)
SWITCH = Message("switch", 0)

transcripts = st.lists(st.sampled_from([PROMPT, TYPED, ANSWER, CALL, STREAMING, COMPACTED, IDLE, FAILED, SWITCH]))


@pytest.mark.parametrize(
    ("messages", "active", "settled"),
    [
        ([PROMPT, STREAMING], False, 1),
        ([PROMPT, STREAMING, SWITCH], True, 1),
        ([PROMPT, COMPACTING], True, 1),
        ([PROMPT, ANSWER], True, 1),
        ([PROMPT, ANSWER], False, 2),
        ([PROMPT, CALL], True, 2),
        ([PROMPT, ANSWER, IDLE], True, 3),
        ([PROMPT, STREAMING, PROMPT], True, 3),  # a crash left that step unfinished for good
    ],
)
def test_what_may_still_change_is_left_for_the_next_read(messages, active, settled):
    assert settled_part(messages, active=active) == messages[:settled]


@pytest.mark.parametrize(
    ("messages", "run"),
    [
        ([PROMPT, ANSWER, IDLE], Run(open=True, ending=Ending.SUCCEEDED, answer_id="answer")),
        ([PROMPT, ANSWER, PROMPT], Run(open=True)),
        ([PROMPT, ANSWER, CALL], Run(open=True, backgrounded=True)),
        ([PROMPT, ANSWER, IDLE, TYPED], Run(open=True, typed_id="typed", by_person=True)),
        ([PROMPT, TYPED], Run(open=True, typed_id="typed")),
        ([COMPACTED, IDLE], Run()),
        ([PROMPT, FAILED, COMPACTED, IDLE], Run(open=True, ending=Ending.FAILED)),
        ([FAILED], Run(open=True, ending=Ending.FAILED, refused=True)),
    ],
)
def test_a_run_is_what_its_transcript_shows(messages, run):
    assert follow(Run(), messages) == run


@given(transcripts, transcripts)
def test_reading_in_two_goes_gives_what_reading_at_once_does(first, second):
    halfway = follow(Run(), first)

    assert follow(halfway, second) == follow(Run(), first + second)
    assert halfway == follow(Run(), first)


def test_only_a_finished_step_earns_back_the_resumes():
    assert [follow(Run(open=True, resumes=2), [PROMPT, step]).resumes for step in (STREAMING, CALL)] == [2, 0]
