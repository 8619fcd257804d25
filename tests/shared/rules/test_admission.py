from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.records.attempt import Attempt, Slots
from shunter.shared.rules.admission import in_turn


def attempt(name, queued_at, *, priority="p1", source="cli", thread="T-1"):
    places = dict.fromkeys(("ticket_id", "router", "session_id", "directory", "task"), "")
    return Attempt(
        id=name, queued_at=queued_at, created_at=0, priority=priority, source=source, thread_id=thread, **places
    )


def order(queued, **served):
    return [attempt.id for attempt in in_turn(queued, Slots(id="only", **served))]


@given(
    st.permutations(
        [
            attempt("urgent", 9, priority="p0"),
            attempt("old", 2),
            attempt("new", 3),
            attempt("low", 1, priority="p2"),
        ]
    )
)
def test_priority_comes_before_age(queued):
    assert order(queued) == ["urgent", "old", "new", "low"]


def test_a_source_or_a_thread_that_was_just_served_lets_the_others_go_first():
    queued = [attempt("flood", 1), attempt("other thread", 2, thread="T-2"), attempt("other source", 3, source="gh")]

    assert order(queued, source_served={"cli": 5}, thread_served={"T-1": 5}) == [
        "other source",
        "other thread",
        "flood",
    ]
