"""Makes the session of a Worker that has been admitted."""

from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import losses
from shunter.shared.opencode.host import MCP_NAME
from shunter.shared.operations.dispatch import check_agent
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import job


def _give_up(tx: Transition, cause: str, session_id: str) -> None:
    worker = tx.get(Session, session_id)
    if _starting(tx, worker):
        losses.dispatch_failed(tx, worker, cause)


@job(give_up=_give_up)
def dispatch(runtime: Runtime, session_id: str) -> None:
    def start(tx: Transition) -> None:
        worker = tx.get(Session, session_id)
        if not _starting(tx, worker):
            return
        try:
            _make(runtime, worker)
        except InvalidError as error:
            losses.dispatch_failed(tx, worker, str(error))
        else:
            worker.made = True
            tx.get(Attempt, worker.work.attempt_id).phase = Phase.RUNNING
            tx.enqueue(Job.DELIVER, worker.id)

    transact(runtime.store, start)


def _starting(tx: Transition, worker: Session) -> bool:
    return tx.get(Attempt, worker.work.attempt_id).phase is Phase.STARTING


def _make(runtime: Runtime, worker: Session) -> None:
    """The host would accept a missing directory or agent, and either may have gone while the attempt was queued."""
    directory = str(worker.directory)
    if not runtime.host.shell.real_directories([directory]):
        raise InvalidError(f"the host has no directory {directory!r}")
    if worker.agent:
        check_agent(runtime, directory, worker.agent)
    runtime.host.session(worker.id).create(
        title=worker.title,
        directory=directory,
        role=worker.role,
        tools={f"{MCP_NAME}_*": False},
        agent=worker.agent,
        model=worker.model,
    )
