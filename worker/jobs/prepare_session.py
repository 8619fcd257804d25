"""Gives a session what its host forgets on a restart: a Router's tools, a Worker's environment."""

from shunter.shared.lifecycle import recovery
from shunter.shared.opencode.errors import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.session import Role, Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import host_files
from shunter.worker.serializing import serialize_per_session


@serialize_per_session
def prepare_session(runtime: Runtime, session_id: str) -> None:
    def equip_if_there(tx: Transition) -> None:
        session = tx.get(Session, session_id)
        try:
            if session.made and not session.retired:
                prepare(runtime, tx, session)
        except SessionGoneError:
            recovery.session_gone(tx, session)

    transact(runtime.store, equip_if_there)


def prepare(runtime: Runtime, tx: Transition, session: Session) -> None:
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
        environment = host_files.clean_environment(runtime.shell, tuple(runtime.options.env), as_of=connected_at)
        runtime.host.session(session.id).set_environment(environment)
