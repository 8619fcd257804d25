import secrets
import threading
from datetime import UTC, datetime

import pytest
from rq_scheduler import Scheduler

from shunter.scheduler.timers import Timers
from shunter.shared.operations.doctor import processes
from shunter.shared.store.connection import connect, lua
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.timers import JsonJob, StoredTimers, TimerList
from shunter.shared.store.transition import transact
from shunter.web.board.queries.system import system
from support.waiting import PATIENCE, eventually


def test_with_three_schedulers_no_timer_fires_early_or_twice_and_a_cancelled_one_never(stopped_stack):
    stack = stopped_stack.start("scheduler", "scheduler", "scheduler")
    eventually(lambda: stack.log_file.read_text().count("scheduler started") == 3)

    def set_timers(tx):
        tx.unschedule(tx.schedule(JobCall(Job.ROUTE, ("cancelled",)), at=tx.now))
        times = [tx.now + 0.3 + number // 5 * 0.03 for number in range(100)]
        return {tx.schedule(JobCall(Job.ROUTE, ("T-1",)), at=at): at for at in times}

    due, fired = transact(stack.store, set_timers), []
    while stack.redis.zcount(stack.keys.timers, 0, max(due.values())) or stack.redis.llen(stack.keys.queue):
        _, job_id = stack.redis.blpop(stack.keys.queue, PATIENCE)
        seconds, microseconds = stack.redis.time()
        if "-route-" in job_id:
            fired.append(job_id)
            assert seconds + microseconds / 1e6 >= due[job_id] - 1e-6

    assert sorted(fired) == sorted(due)


def test_a_job_that_kills_every_process_that_runs_it_is_failed_in_the_end(stopped_stack):
    redis, keys = stopped_stack.redis, stopped_stack.keys
    transact(stopped_stack.store, lambda tx: tx.enqueue(Job.ADMIT))
    [job_id], timers, no_waiting = redis.lrange(keys.queue, 0, -1), Timers(stopped_stack.runtime), threading.Event()
    no_waiting.set()

    runs = 0
    while redis.lpop(keys.queue):
        runs += 1
        redis.hset(keys.job(job_id), "status", "started")
        redis.zadd(keys.leases, {f"{job_id}:dead": 0})
        timers.fire_and_wait(no_waiting)

    assert (runs, redis.zrange(keys.failed_jobs, 0, -1)) == (21, [job_id])
    assert "died" in redis.hget(keys.job(job_id), "cause")


@pytest.mark.parametrize(
    "steps",
    ["set fire claim set finish fire", "set fire set claim finish fire", "set fire claim set fire claim finish die"],
)
def test_a_timer_that_is_set_again_while_its_job_is_queued_or_running_is_not_lost(stopped_stack, steps):
    redis, keys, leases = stopped_stack.redis, stopped_stack.keys, []
    timers, no_waiting = Timers(stopped_stack.runtime), threading.Event()
    no_waiting.set()

    def claim(finished="", execution=None):
        execution = secrets.token_hex(4) if execution is None else execution
        return redis.eval(lua("claim"), 2, keys.queue, keys.leases, finished, execution, 5, "worker", "") or [""]

    moves = {
        "set": lambda: transact(stopped_stack.store, lambda tx: tx.schedule(JobCall(Job.ADMIT), at=0, name="same")),
        "fire": lambda: timers.fire_and_wait(no_waiting),
        "claim": lambda: leases.append(claim()[0]),
        "finish": lambda: claim(leases.pop(0), ""),
        "die": lambda: (redis.zadd(keys.leases, {leases.pop(): 0}), timers.fire_and_wait(no_waiting)),
    }
    for step in steps.split():
        moves[step]()

    assert str(JobCall(Job.ADMIT)) in claim()[-1]


def set_timer(stack, thread, at, name=None):
    return transact(stack.store, lambda tx: tx.schedule(JobCall(Job.ROUTE, (thread,)), at=at, name=name))


def test_stock_rq_scheduler_can_read_cancel_and_fire_our_timers_and_the_fired_job_runs(stopped_stack):
    stack = stopped_stack.start("web")
    triggers = {thread: stack.send("Hello.", thread) for thread in ("fired", "cancelled", "later")}
    # From here only a timer routes these threads.
    stack.redis.delete(stack.keys.queue, *stack.redis.keys(stack.keys.queued("*")))
    fired, cancelled = set_timer(stack, "fired", 1000.25), set_timer(stack, "cancelled", 2000)
    later = set_timer(stack, "later", stack.store.now() + 3600)
    redis = connect(stack.runtime.machine.redis_url, decode=False)
    stock = Scheduler(stack.keys.queue_name, connection=redis, job_class=JsonJob)
    stock.scheduled_jobs_key = stack.keys.timers

    (job, at), *others = stock.get_jobs(with_times=True)
    assert (job.id, job.args, job.kwargs) == (fired, ["fired"], {"job": "route"})
    assert at.replace(tzinfo=UTC) == datetime.fromtimestamp(1000.25, UTC)
    assert [other.id for other, _ in others] == [cancelled, later]

    stock.cancel(cancelled)
    stock.enqueue_jobs()
    assert stack.redis.lrange(stack.keys.queue, 0, -1) == [fired]
    assert (stock.count(), later in stock) == (1, True)

    stack.start("worker")
    eventually(lambda: "delivered" in stack.stages(triggers["fired"]))
    assert stack.stages(triggers["cancelled"]) == stack.stages(triggers["later"]) == ["accepted"]


def test_the_board_counts_every_timer_and_lists_the_soonest_with_their_times(stopped_stack):
    for number in reversed(range(60)):
        set_timer(stopped_stack, f"ses_{number}", 1000.25 + number)

    found = system(stopped_stack.store)

    assert (found["depths"]["timers"], len(found["timers"])) == (60, 50)
    assert found["timers"][0] == {"job": "route", "at": 1_000_250, "sessionID": "ses_0"}


def test_listing_the_timers_cancels_none_whose_job_it_does_not_find(stopped_stack):
    """That is how it sees a timer which fires, finishes and is set again while the list is being read."""
    timer, timers = set_timer(stopped_stack, "T-1", 1000), TimerList(stopped_stack.store)
    stopped_stack.redis.delete(stopped_stack.keys.job(timer))

    assert (timers.soonest(10), timer in timers) == ([], True)


def test_a_probe_that_no_scheduler_fires_leaves_neither_its_timer_nor_its_job(stopped_stack, monkeypatch):
    monkeypatch.setattr(processes, "_SECONDS", 0)

    assert processes.scheduler(stopped_stack.runtime).result == "failed"

    assert StoredTimers(stopped_stack.store).count() == 0
    assert stopped_stack.redis.keys(stopped_stack.keys.job(stopped_stack.keys.job_id("*"))) == []
