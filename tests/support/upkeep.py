"""Watching idle upkeep, and being a person with a session of their own."""

import json

from shunter.shared.idle.records import Upkeep
from support.waiting import eventually


def log(stack, session_id=None, event=None):
    """From the file. Leaves out a last line that is still being written."""
    path = stack.runtime.machine.home / "decisions.jsonl"
    entries = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
    return [e for e in entries if session_id in (None, e.get("sessionID")) and event in (None, e["event"])]


def logged(stack, session_id, event):
    return eventually(lambda: log(stack, session_id, event))[0]


def requests(stack, session_id):
    return [request for request in stack.model.stand_in.requests if request.session == session_id]


def compactions(stack, session_id):
    return [request for request in requests(stack, session_id) if request.is_compaction]


def keep_alives(stack, session_id):
    return [request for request in requests(stack, session_id) if request.is_keepalive]


def prompt_tokens(request):
    return request.usage.input + request.usage.cache_read + request.usage.cache_write


def timers(stack):
    """When each timer to act is due."""
    return [at for name, at in stack.redis.zrange(stack.keys.timers, 0, -1, withscores=True) if "do_upkeep" in name]


def timer_of(stack, session_id):
    """Its job's ID."""
    upkeep = stack.store.find(Upkeep, session_id)
    return upkeep and upkeep.timer and stack.keys.job_id(upkeep.timer.name)


def bring_forward(stack, session_id, to=0):
    """Moves the session's timer, if it has one that is later. Gives the time that it was set for."""
    job_id = timer_of(stack, session_id)
    due = job_id and stack.redis.zscore(stack.keys.timers, job_id)
    return due if due and stack.redis.zadd(stack.keys.timers, {job_id: to}, xx=True, lt=True, ch=True) else None


def at_rest(stack, *, but_for_timers_to_act=False):
    """Waits until no job is queued or running, and upkeep has nothing more to look at or do."""
    awaited = ("plan_upkeep",) if but_for_timers_to_act else ("plan_upkeep", "do_upkeep")

    def is_at_rest():
        pipeline = stack.redis.pipeline().exists(stack.keys.queue, stack.keys.leases).zrange(stack.keys.timers, 0, -1)
        jobs, set_timers = pipeline.execute()
        return not jobs and not any(job in timer for timer in set_timers for job in awaited)

    stack.quiet()
    eventually(is_at_rest)


def finished_worker(stack, text="Do it.", thread="T-1"):
    stack.ask(text, thread)
    return next(worker["sessionID"] for worker in stack.workers() if thread in worker["threads"])


def own_session(stack, host_config=None, **more):
    directory = stack.project
    if host_config:
        directory = stack.project / f"configured-{len(list(stack.project.iterdir()))}"
        directory.mkdir()
        (directory / "opencode.json").write_text(json.dumps(host_config))
    return stack.opencode("POST", "/session", {"title": "Mine", "location": {"directory": str(directory)}} | more)["id"]


def talk(stack, session_id, text="Hello."):
    stack.opencode("POST", f"/session/{session_id}/prompt", {"text": text})
    stack.opencode("POST", f"/experimental/session/{session_id}/wait")


def listening(stack):
    """Waits until the scheduler hears the host's events, which it shows by catching up."""
    stack.redis.set(stack.keys.trouble, "not yet")
    return stack.start("worker", "scheduler") and eventually(lambda: not stack.redis.exists(stack.keys.trouble))
