import secrets
import threading

import pytest

from shunter.scheduler.timers import Timers
from shunter.shared.store.connection import lua
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import transact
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
