"""Gives a session what its host forgets on a restart: a Router's tools, a Worker's environment."""

from shunter.shared.lifecycle import recovery
from shunter.shared.opencode.client import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.session import Role, Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.worker.job import JobScope, job
from shunter.worker.serializing import serialize_per_session


@job(JobScope.SESSION)
@serialize_per_session
def equip(runtime: Runtime, session_id: str) -> None:
    def equip_if_there(tx: Transition) -> None:
        session = tx.get(Session, session_id)
        try:
            if session.made and not session.retired:
                ready(runtime, tx, session)
        except SessionGoneError:
            recovery.session_gone(tx, session)

    transact(runtime.store, equip_if_there)


def ready(runtime: Runtime, tx: Transition, session: Session) -> None:
    if session.role is Role.ROUTER:
        routers.ready(runtime, tx, session)
    elif session.role is Role.REVIEWER:
        on_host = runtime.host.session(session.id)
        on_host.create(
            title=session.title,
            directory=str(session.directory),
            role=session.role,
            tools={"*": False},
            model=session.model,
        )
        session.made = True
    else:
        connected_at = tx.store.value(tx.keys.host_connected(session.host))
        environment = runtime.host.shell.clean_environment(runtime.options.env, as_of=connected_at)
        runtime.host.session(session.id).set_environment(environment)
