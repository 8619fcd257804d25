import threading
from concurrent.futures import ThreadPoolExecutor

from shunter.worker.twins import taking_turns
from support.waiting import PATIENCE, eventually


def test_a_burst_of_twins_becomes_one_more_run_after_the_one_in_hand_and_holds_up_no_other_session():
    started, may_end = [], threading.Event()

    @taking_turns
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
