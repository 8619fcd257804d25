import pytest
from hypothesis import given
from hypothesis import strategies as st

from shunter.shared.records.mail import Mail, MailKind
from shunter.shared.records.session import Session, WorkerPart
from shunter.shared.records.thread import Thread
from shunter.shared.rules.routing import BATCH_CHARACTERS, BATCH_MAIL, BatchBuilder, addressee


def worker(name, state, *, waking=False, retired=False):
    part = WorkerPart(thread_id="T-1", attempt_id="a", state=state, changed_at=0, waking=waking)
    return Session(
        id=name,
        router="main",
        host="default",
        title="",
        opened_at=0,
        standing="retired" if retired else "active",
        worker_part=part,
    )


@pytest.mark.parametrize(
    ("thread", "workers", "expected"),
    [
        ({}, [], "the Router"),
        ({}, [worker("old", "done"), worker("new", "done")], "the Router"),
        ({}, [worker("old", "done")], "old"),
        ({}, [worker("old", "idle"), worker("new", "done")], "the Router"),
        ({}, [worker("old", "running"), worker("new", "idle")], "the Router"),
        ({}, [worker("old", "running"), worker("new", "running")], "the Router"),
        ({}, [worker("old", "running", waking=True), worker("new", "running")], "old"),
        ({"taken": "its Worker failed"}, [worker("old", "done")], "the Router"),
        ({"deciding": ["tr_1"]}, [worker("old", "running")], "nobody yet"),
        ({}, [worker("old", "aborted", retired=True), worker("new", "running")], "nobody yet"),
    ],
)
def test_who_gets_a_threads_next_message(thread, workers, expected):
    chosen = addressee(Thread(id="T-1", router="main", source="test", **thread), workers)

    assert (chosen.worker.id if chosen.worker else "nobody yet" if chosen.held else "the Router") == expected


def mail_of(sizes):
    return [Mail(id=str(number), kind=MailKind.TRIGGER, size=size) for number, size in enumerate(sizes)]


@given(st.lists(st.sampled_from([1, BATCH_CHARACTERS // 2, BATCH_CHARACTERS * 2]), min_size=1), st.integers(0, 5))
def test_a_batch_is_the_longest_beginning_that_fits_and_never_empty(sizes, cut):
    waiting, room = mail_of(sizes), BatchBuilder()

    taken = room.take(waiting[:cut]) + room.take(waiting[cut:])

    assert room.mail == waiting[:taken]
    assert taken == 1 or 0 < sum(sizes[:taken]) <= BATCH_CHARACTERS
    assert room.full == (taken < len(sizes))
    assert not room.full or sum(sizes[: taken + 1]) > BATCH_CHARACTERS


def test_small_mail_is_bounded_by_its_count():
    assert BatchBuilder().take(mail_of([1] * (BATCH_MAIL + 1))) == BATCH_MAIL
