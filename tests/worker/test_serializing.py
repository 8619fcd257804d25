import threading
from concurrent.futures import ThreadPoolExecutor

from shunter.worker.serializing import serialize_per_session
from support.waiting import PATIENCE, eventually


def test_a_burst_of_copies_becomes_one_more_run_after_the_one_in_hand_and_holds_up_no_other_session():
    started, may_end = [], threading.Event()

    @serialize_per_session
    def body(runtime, session_id):
        started.append(session_id)
        may_end.wait(PATIENCE)

    with ThreadPoolExecutor(8) as pool:
        pool.submit(body, None, "a")
        eventually(lambda: started)
        twins = [pool.submit(body, None, "a") for _ in range(5)]
        pool.submit(body, None, "b")
        eventually(lambda: sum(twin.done() for twin in twins) == 4 and started == ["a", "b"])
        may_end.set()

    assert started == ["a", "b", "a"]


def test_a_job_for_one_session_waits_for_a_group_that_has_it():
    happened, may_end = [], threading.Event()

    @serialize_per_session
    def body(runtime, *sessions):
        happened.append(sessions)
        if len(sessions) > 1:
            may_end.wait(PATIENCE)
            happened.append("the group ended")

    with ThreadPoolExecutor(4) as pool:
        pool.submit(body, None, "a", "b")
        eventually(lambda: happened)
        twins = [pool.submit(body, None, "b") for _ in range(2)]
        eventually(lambda: any(twin.done() for twin in twins))
        may_end.set()

    assert happened == [("a", "b"), "the group ended", ("b",)]
