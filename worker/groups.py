"""Splits a job that serves several threads or sessions, so that trouble with one holds up no other."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shunter.shared.errors import RetryAt, ShunterError
from shunter.shared.logs import log
from shunter.shared.store.connection import OUTAGES
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact


@contextmanager
def split_on_error(store: Store, job: Job, subjects: Sequence[str]) -> Iterator[None]:
    """Gives each of a group a job of its own if anything goes wrong. Only a lone one waits, retries or fails."""

    def one_each(tx: Transition) -> None:
        for subject in subjects:
            tx.enqueue(job, subject)

    try:
        yield
    except Exception as error:
        if len(subjects) == 1 or isinstance(error, OUTAGES):
            raise
        level = logging.INFO if isinstance(error, ShunterError | RetryAt) else logging.WARNING
        log.log(level, "a %s job for %d is broken up: %r", job, len(subjects), error)
        transact(store, one_each)
