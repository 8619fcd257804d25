"""The name under which a job claims what only one may do at a time."""

from rq import get_current_job

from shunter.shared import ids


def current_job_id() -> str:
    """A job keeps its ID when its process dies, so it need not wait for its own claim to run out."""
    return running.id if (running := get_current_job()) else ids.fresh("")
