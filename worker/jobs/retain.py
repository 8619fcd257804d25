"""Prunes what is older than `retain_days`, a little at each watchdog round."""

from shunter.shared.operations.pruning import prune_threads
from shunter.shared.runtime import Runtime
from shunter.worker.claims import current_job_id
from shunter.worker.job import job

_THREADS_A_ROUND = 200


@job()
def retain(runtime: Runtime) -> None:
    if days := runtime.options.retain_days:
        prune_threads(runtime, days * 86_400, dry_run=False, at_most=_THREADS_A_ROUND, remover=current_job_id())
