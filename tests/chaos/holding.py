"""Catching a worker process with a job in its hands."""

import os
import signal
from contextlib import contextmanager

from support.waiting import eventually


@contextmanager
def a_delivery_in_hand(stack, text):
    """The host is frozen meanwhile, so the job cannot end. Gives the trigger's ID."""
    host_pid = stack.opencode("GET", "/info")["pid"]
    os.kill(host_pid, signal.SIGSTOP)
    try:
        trigger = stack.send(text)
        eventually(lambda: any("-deliver-" in lease for lease in stack.redis.zrange(stack.keys.leases, 0, -1)))
        yield trigger
    finally:
        os.kill(host_pid, signal.SIGCONT)
