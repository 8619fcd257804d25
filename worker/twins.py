"""Jobs for the same call take turns within a process.

Side by side, each would ask the host the same things and all but one would lose the commit, so a burst of events would
slow the very session that it is about. This only saves work: twins in other processes still race, and safely.
"""

import threading
from functools import wraps

from shunter.worker.job import Body


def taking_turns(body: Body) -> Body:
    """For a job body whose arguments are a runtime and a session's ID."""
    running: set[str] = set()
    waiting: set[str] = set()
    changed = threading.Condition()

    @wraps(body)
    def run(runtime: object, session_id: str) -> None:
        with changed:
            if session_id in waiting:
                return  # that one has yet to start, so it will see all that this one would have
            waiting.add(session_id)
            changed.wait_for(lambda: session_id not in running)
            waiting.remove(session_id)
            running.add(session_id)
        try:
            body(runtime, session_id)
        finally:
            with changed:
                running.remove(session_id)
                changed.notify_all()

    return run
