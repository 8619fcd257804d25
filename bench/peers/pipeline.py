"""Dedupe, order within a thread, the host calls and a record of delivery, in as few round trips as they can take.

Any queue can run it: a job drains one thread's list, under a lock that expires.
"""

import json
import os
import time
from collections.abc import Mapping
from typing import Any

from redis import Redis

from shunter.shared.config import read_machine
from shunter.shared.opencode.client import Client
from shunter.shared.opencode.host import Host

THREADS = 16  # as many as Shunter's worker has
REDIS_URL = os.environ["REDIS_URL"]

_ENVIRONMENT = dict.fromkeys(("PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"), "value")

_redis = Redis.from_url(REDIS_URL, decode_responses=True, protocol=2)
_host = Host(Client(read_machine(os.environ)))

# ARGV: each trigger's name, thread and JSON
_accept = _redis.register_script("""
for i = 1, #ARGV, 3 do
  if redis.call('SET', 'peer:trigger:' .. ARGV[i], ARGV[i + 2], 'NX') then
    redis.call('RPUSH', 'peer:waiting:' .. ARGV[i + 1], ARGV[i + 2])
    redis.call('INCR', 'peer:pending')
  end
end""")

# ARGV: the thread, the batch size, the time, and the names of the triggers that were just delivered, if any
_next = _redis.register_script("""
local lock, waiting, delivered = 'peer:lock:' .. ARGV[1], 'peer:waiting:' .. ARGV[1], #ARGV - 3
if delivered == 0 then
  if not redis.call('SET', lock, 1, 'NX', 'EX', 60) then return end
else
  for i = 4, #ARGV do redis.call('SET', 'peer:delivered:' .. ARGV[i], ARGV[3]) end
  redis.call('LTRIM', waiting, delivered, -1)
  redis.call('DECRBY', 'peer:pending', delivered)
end
local batch = redis.call('LRANGE', waiting, 0, ARGV[2] - 1)
if #batch > 0 then return {redis.call('HGET', 'peer:sessions', ARGV[1]), batch} end
redis.call('DEL', lock)""")


def know(sessions: Mapping[str, str]) -> None:
    _redis.hset("peer:sessions", mapping=sessions)


def accept(triggers: list[dict[str, Any]]) -> list[str]:
    """Gives the threads that need a job: one each, however many triggers they got."""
    _accept(args=[part for trigger in triggers for part in (_name(trigger), trigger["threadID"], json.dumps(trigger))])
    return list(dict.fromkeys(trigger["threadID"] for trigger in triggers))


def deliver(thread: str, batch: int) -> None:
    names: list[str] = []
    while waiting := _next(args=[thread, batch, time.time(), *names]):
        session, triggers = _host.session(waiting[0]), [json.loads(stored) for stored in waiting[1]]
        names = [_name(trigger) for trigger in triggers]
        session.set_environment(_ENVIRONMENT)
        session.prompt(f"msg_{names[0]}", "\n\n".join(trigger["text"] for trigger in triggers), {"triggers": names})


def is_settled() -> bool:
    return _redis.get("peer:pending") == "0"


def _name(trigger: Mapping[str, Any]) -> str:
    return f"{trigger['source']}-{trigger['id']}"
