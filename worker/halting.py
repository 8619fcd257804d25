"""Making a session stop on its host, so that it reads and does nothing more."""

from contextlib import suppress

from shunter.shared import ids
from shunter.shared.lifecycle.installation import installation
from shunter.shared.opencode.client import DirectoryGoneError, HostError
from shunter.shared.opencode.session import HostSession
from shunter.shared.records.session import Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition

_LOOKS = 5


def halt(runtime: Runtime, tx: Transition, session: Session) -> None:
    """Afterwards each of its batches is either in its transcript or can never get there."""
    on_host = runtime.host.session(session.id)
    if session.batches:
        sink = _sink(runtime, tx)
        for batch in session.batches:
            _retire(on_host, sink, batch.id)
    _empty_inbox(on_host)
    interrupt(runtime, session)
    _empty_inbox(on_host)  # a killed background shell leaves a note there, which would start another run


def interrupt(runtime: Runtime, session: Session) -> None:
    """Its run, its subagents' and its background shells."""
    host = runtime.host
    family = [session.id, *(child.id for child in host.session(session.id).descendants())]
    host.session(session.id).interrupt()
    with suppress(DirectoryGoneError):
        for shell in host.shell.running_for(family, session.directory):
            host.shell.kill(shell, session.directory)
    # Children first: the end of one wakes its parent.
    for member in reversed(family):
        host.session(member).interrupt()


def _empty_inbox(on_host: HostSession) -> None:
    for item in on_host.inbox():
        on_host.cancel(item)


def _retire(on_host: HostSession, sink: HostSession, batch_id: str) -> None:
    """Cancelling frees an ID, so a sender that was paused could still deliver. Giving the ID to the sink stops that."""
    for _ in range(_LOOKS):
        on_host.cancel(batch_id)
        if sink.prompt(batch_id, "retired", {}, resume=False) or on_host.message(batch_id):
            return
    raise HostError(409, f"{batch_id} keeps coming back to the inbox")


def _sink(runtime: Runtime, tx: Transition) -> HostSession:
    """A session that never runs."""
    seed = installation(tx).seed
    sink = runtime.host.session(ids.session(seed, "retired"))
    directory = runtime.host.shell.state_directory(f"retired/{seed[:8]}")
    sink.create(title="Shunter's retired mail (do not run)", directory=directory, role="retired", tools={"*": False})
    sink.set_archived(True)
    return sink
