from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.records.attempt import Attempt, Slots
from shunter.shared.rules.admission import in_turn, no_room


def attempt(name, queued_at, *, priority="normal", source="cli", thread="T-1"):
    places = dict.fromkeys(("ticket_id", "router", "session_id", "directory", "task"), "")
    return Attempt(
        id=name, queued_at=queued_at, created_at=0, priority=priority, source=source, thread_id=thread, **places
    )


def order(queued, **served):
    return [attempt.id for attempt in in_turn(queued, Slots(id="only", **served))]


def test_the_last_slot_can_be_taken_and_the_next_attempt_is_told_which_option_holds_it():
    slots = Slots(id="only", holders=["a", "b"])

    assert no_room(slots, max_workers=3) is None
    assert "max_workers" in no_room(slots, max_workers=2)
    assert no_room(slots, max_workers=1)  # the option was lowered while they ran


@given(
    st.permutations(
        [
            attempt("urgent", 9, priority="urgent"),
            attempt("old", 2),
            attempt("new", 3),
            attempt("low", 1, priority="low"),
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
