"""Stalls and loops."""

import pytest

WATCHDOG = "[watchdog]\ninterval_seconds = 60\nstall_seconds = 100\n"


@pytest.mark.config(WATCHDOG)
def test_a_stall_is_told_once_and_progress_clears_it(world):
    work = world.start()
    work.worker.runs("ls")

    world.wait(61)
    assert (work.listed["verdict"], world.alerts()) == ("working", [])
    world.wait(120)
    assert (work.listed["verdict"], len(world.alerts())) == ("stalled", 1)
    assert world.router.times_told("no progress") == 1

    work.worker.runs("make")
    assert (work.listed["verdict"], world.alerts()) == ("working", [])


@pytest.mark.config(WATCHDOG)
def test_a_hung_worker_is_interrupted_and_continued_once_and_fails_the_second_time(world):
    work = world.start()
    work.worker.runs("make")

    world.wait(241)
    assert (work.status, work.running, len(work.worker.prompts)) == ("in_progress", True, 2)
    world.wait(300)

    assert (work.status, work.running) == ("failed", False)
    assert "hung a second time" in work.replies[-1]


@pytest.mark.config(WATCHDOG + 'on_stall = "alert"')
def test_a_hung_worker_is_left_running_if_the_operator_wants_only_alerts(world):
    work = world.start()
    work.worker.runs("make")

    world.wait(301)

    assert (work.listed["verdict"], work.running, len(work.worker.prompts)) == ("hung", True, 1)


@pytest.mark.config(WATCHDOG)
def test_a_tool_that_is_within_its_own_time_limit_is_no_stall(world):
    work = world.start()
    work.worker.is_inside("make test", limit_seconds=600)

    world.wait(301)

    assert (world.alerts(), len(work.worker.prompts)) == ([], 1)
    assert "make test" in work.listed["verdictText"]


def test_a_worker_that_loops_is_warned_and_then_stopped(world):
    work = world.start()

    for _ in range(5):
        work.worker.runs("cat log")
    assert (work.running, len(work.worker.prompts)) == (True, 2)
    for _ in range(3):
        work.worker.runs("cat log")

    assert (work.status, work.running) == ("blocked", False)
    assert "even when warned" in work.replies[-1]


def test_polling_with_a_wait_is_no_loop(world):
    work = world.start()

    for _ in range(8):
        work.worker.runs("sleep 30; cat log", pauses=True)

    assert (work.running, len(work.worker.prompts)) == (True, 1)
