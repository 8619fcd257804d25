"""Many Workers on the fast host: one is dispatched, and the rest are copies of its records."""

from collections.abc import Sequence
from functools import partial

from bench.rig.deployment import Deployment
from shunter.shared import ids, incoming
from shunter.shared.lifecycle.intake import accept
from shunter.shared.records.attempt import Attempt, AttemptEnd, Phase, WorkerState
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact

_COPIES_A_COMMIT = 100


class Crowd:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, store = deployment, deployment.store
        self.send([deployment.trigger("Do it.", "original", project="bench", inPlace=True)])
        deployment.run_dry()
        self._thread = store.get(Thread, "original")
        self.read_transcripts(self._thread.workers)
        self._worker = store.get(Session, self._thread.workers[0])
        self._attempt = store.get(Attempt, self._worker.work.attempt_id)
        self._ticket = store.get(Ticket, self._attempt.ticket_id)

    def send(self, triggers: Sequence[dict[str, object]]) -> None:
        """As `POST /v1/triggers` and `shunter send --file` do, checks included."""
        items = {f"item {number}": trigger for number, trigger in enumerate(triggers, 1)}
        accept(self._deployment.store, incoming.parse(items, limit=incoming.REQUEST_TRIGGERS))

    def add(self, threads: Sequence[str], *, finished: bool = False) -> list[str]:
        """A Worker for each thread. Gives their sessions."""
        workers = []
        for first in range(0, len(threads), _COPIES_A_COMMIT):
            copy = partial(self._copy, threads[first : first + _COPIES_A_COMMIT], finished)
            workers += transact(self._deployment.store, copy)
        return workers

    def read_transcripts(self, workers: Sequence[str]) -> None:
        """As a real host's events would have Shunter do."""
        transact(self._deployment.store, lambda tx: [tx.enqueue(Job.SYNC, worker) for worker in workers])
        self._deployment.run_dry()

    def _copy(self, threads: Sequence[str], finished: bool, tx: Transition) -> list[str]:
        workers = []
        for thread_id in threads:
            thread, ticket, attempt, worker = (
                record.model_copy(deep=True) for record in (self._thread, self._ticket, self._attempt, self._worker)
            )
            thread.id = ticket.thread_id = attempt.thread_id = worker.work.thread_id = thread_id
            ticket.id = attempt.ticket_id = ids.ticket()
            attempt.id = worker.work.attempt_id = f"{ticket.id}.1"
            worker.id = attempt.session_id = ids.fresh("ses_", 24)
            thread.workers, thread.unfinished, ticket.attempts, worker.cursor = [worker.id], {}, [attempt.id], None
            if finished:
                ticket.status, attempt.phase, worker.work.state = Status.DONE, Phase.ENDED, WorkerState.DONE
                attempt.wait, attempt.end = None, AttemptEnd(state=WorkerState.DONE, text="done")
                worker.run.open = False
            for record in (thread, ticket, attempt, worker):
                tx.add(record)
            workers.append(worker.id)
        return workers
