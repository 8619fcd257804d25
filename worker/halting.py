"""Making a session stop on its host, so that it reads and does nothing more."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis.exceptions import LockError

from shunter.shared import ids
from shunter.shared.lifecycle.installation import installation
from shunter.shared.opencode.client import DirectoryGoneError, HostError
from shunter.shared.opencode.session import HostSession
from shunter.shared.polling import poll
from shunter.shared.records.session import Session
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition
from shunter.worker.job import RetryAt

_ALONE_SECONDS = 5
_LOOKS = 5
_QUIET_SECONDS = 0.3


@contextmanager
def stop_lock(runtime: Runtime, session_id: str) -> Iterator[None]:
    lock = runtime.store.redis.lock(runtime.store.keys.stop_lock(session_id), timeout=_ALONE_SECONDS, blocking=False)
    if not lock.acquire():
        raise RetryAt(math.floor(runtime.store.now()) + 1)
    try:
        yield
    finally:
        with suppress(LockError):  # it ran out
            lock.release()


def halt(runtime: Runtime, tx: Transition, session: Session) -> None:
    """Afterwards each of its batches is either in its transcript or can never get there."""
    on_host = runtime.host.session(session.id)
    if session.batches:
        sink = _sink(runtime, tx)
        for batch in session.batches:
            _retire(on_host, sink, batch.id)
    _empty_inbox(on_host)
    interrupt(runtime, session)
    _empty_inbox(on_host)


def interrupt(runtime: Runtime, session: Session) -> None:
    """Its run, its subagents' and its background shells."""
    host = runtime.host
    on_host = host.session(session.id)
    children = [host.session(child.id) for child in on_host.descendants()]
    family = [on_host, *children]
    # The end of a shell or a subagent wakes its owner, who would call the model before it could be interrupted again.
    wakes = host.active() & {child.id for child in children} or _shells(runtime, session, [m.id for m in family])
    for member in family if wakes else ():
        member.set_muted(True)
    on_host.interrupt()
    for shell in _shells(runtime, session, [member.id for member in family]):
        host.shell.kill(shell, session.directory)
    for member in reversed(family):  # children first
        member.interrupt()
    if wakes:
        _let_wakes_pass(runtime, {member.id for member in family})
    for child in children:
        _empty_inbox(child)
    for member in family:
        member.set_muted(False)


def _shells(runtime: Runtime, session: Session, owners: list[str]) -> list[str]:
    with suppress(DirectoryGoneError):
        return runtime.host.shell.running_for(owners, session.directory)
    return []


def _let_wakes_pass(runtime: Runtime, family: set[str]) -> None:
    """The host announces no wake that is on its way, so the family has to stay quiet for a moment."""
    for _ in range(_LOOKS):
        if not poll(lambda: family & runtime.host.active(), until=bool, seconds=_QUIET_SECONDS):
            return
        poll(lambda: family & runtime.host.active(), until=lambda running: not running, seconds=1)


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
