"""Gives a session what its host forgets on a restart: a Router's tools, a Worker's environment."""

from shunter.shared.lifecycle import recovery
from shunter.shared.opencode.errors import SessionGoneError
from shunter.shared.operations import routers
from shunter.shared.records.session import Role, Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import transact
from shunter.shared.workspace import host_files, projects
from shunter.worker.serializing import serialize_per_session


@serialize_per_session
def prepare_session(runtime: Runtime, session_id: str) -> None:
    session = runtime.store.get(Session, session_id)
    try:
        if session.made and not session.retired:
            prepare(runtime, session)
    except SessionGoneError:
        transact(runtime.store, lambda tx: recovery.session_gone(tx, session_id))


def prepare(runtime: Runtime, session: Session, store: Store | None = None) -> None:
    """Readies a session for a prompt. `store` is one that has read ahead."""
    store, on_host = store or runtime.store, runtime.host.session(session.id)
    if session.role is Role.ROUTER:
        routers.prepare_router(runtime, session)
    elif session.role is Role.WORKER:
        environment = host_files.worker_environment(runtime, store)
        checkout = session.work.checkout
        on_host.set_environment(
            environment | projects.cache_variables(checkout.path if checkout else None, runtime.options)
        )
    elif not session.made:
        directory, no_tools = str(session.directory), {"*": False}
        on_host.create(title=session.title, directory=directory, role=session.role, tools=no_tools, model=session.model)
        transact(runtime.store, lambda tx: tx.get(Session, session.id).mark_made())
