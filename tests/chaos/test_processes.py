"""Processes that stop, share a Redis, or have the wrong time."""

import time
from contextlib import closing
from functools import partial

from chaos.cluster import start_patched
from chaos.holding import a_delivery_in_hand
from chaos.proxy import Proxy
from chaos.redis_servers import stack_on
from chaos.sabotage import set_the_clock_wrong
from shunter.shared.records.trigger import Trigger
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.transition import transact
from shunter.worker.threaded import LEASE_SECONDS
from support.waiting import eventually


def test_sigterm_finishes_the_job_in_hand_and_leaves_no_lease_to_wait_for(stack):
    stack.ask("First.")
    stack.quiet()
    [worker] = stack.processes["worker"]

    with a_delivery_in_hand(stack, "Second.") as trigger:
        worker.terminate()
    worker.join(30)

    assert (worker.exitcode, stack.redis.zcard(stack.keys.leases)) == (0, 0)
    assert "delivered" in stack.stages(trigger)


def test_two_namespaces_on_one_redis_never_take_each_others_jobs_or_timers(stack, redis_url, tmp_path, shared_stand_in):
    with stack_on(redis_url, tmp_path / "other", stack.host, shared_stand_in) as other:
        waiting = other.start("web").send("For the other.", id="same")
        transact(other.store, lambda tx: tx.schedule(JobCall(Job.ADMIT), at=0))

        assert stack.ask("For the first.", id="same")["state"] == "done"

        assert (other.redis.llen(other.keys.queue), other.redis.zcard(other.keys.timers)) == (1, 1)
        assert other.start("worker", "scheduler").finished(waiting)["state"] == "done"
        read = [each.texts_read_by(worker["sessionID"]) for each in (stack, other) for worker in each.workers()]
        assert read == [["For the first."], ["For the other."]]


def test_processes_whose_clocks_are_an_hour_out_keep_to_redis_time(stopped_stack):
    stack = stopped_stack
    for kind, seconds in {"web": -3600, "worker": -3600, "scheduler": 3600}.items():
        patch = partial(set_the_clock_wrong, seconds)
        stack.processes[kind].append(start_patched(kind, stack.environ, stack.log_file, patch))
    eventually(lambda: stack.log_file.read_text().count("web listening"))
    later = transact(stack.store, lambda tx: tx.schedule(JobCall(Job.ADMIT), at=tx.now + 600))

    first = stack.ask("First.")
    stack.quiet()
    with a_delivery_in_hand(stack, "Second.") as trigger:
        [(lease, claimed_until), *_] = stack.redis.zrange(stack.keys.leases, 0, -1, withscores=True)
        eventually(lambda: stack.redis.zscore(stack.keys.leases, lease) != claimed_until)
        assert 0 < stack.redis.zscore(stack.keys.leases, lease) - time.time() <= LEASE_SECONDS + 1

    assert (first["state"], stack.finished(trigger)["state"]) == ("done", "done")
    assert stack.redis.zscore(stack.keys.timers, later)
    assert abs(stack.store.get(Trigger, trigger).created_at - time.time()) < 60


def test_a_job_that_lost_its_connection_to_redis_runs_again_before_its_lease_would_end(stopped_stack, redis_server):
    stack, direct = stopped_stack.start("web", "scheduler"), stopped_stack.environ["REDIS_URL"]
    with closing(Proxy(redis_server.socket)) as proxy:
        stack.environ["REDIS_URL"] = f"redis://127.0.0.1:{proxy.port}"
        stack.start("worker").environ["REDIS_URL"] = direct
        proxy.lose_answers("session:never-made")
        transact(stack.store, lambda tx: tx.enqueue(Job.SYNC, "never-made"))
        eventually(lambda: proxy.answers_lost)
        proxy.lose_answers(None)

        eventually(lambda: "has nothing to do" in stack.log_file.read_text(), seconds=LEASE_SECONDS - 1.5)
