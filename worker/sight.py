"""One look at a session on its host."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from shunter.shared.opencode.client import DirectoryGoneError
from shunter.shared.opencode.host import Host
from shunter.shared.records.session import Run, Session
from shunter.shared.records.transcript import Message
from shunter.shared.rules.runs import follow, settled_part


@dataclass(frozen=True)
class Sight:
    messages: Sequence[Message]  # new since the session's cursor, and settled
    run: Run  # as those leave it
    running: bool
    working_in_background: bool


def look(host: Host, session: Session) -> Sight:
    on_host = host.session(session.id)
    # Asked first: a run that ends between the two questions then shows its end, and is not taken for one cut off.
    active = session.id in host.active()
    new = on_host.since(session.cursor, awaited=[batch.id for batch in session.batches])
    messages = settled_part(new, active=active)
    run = follow(session.run, messages)
    ended = run.ending is not None and len(messages) == len(new)
    background = ended and run.backgrounded and _still_at_work(host, session, messages)
    return Sight(messages, run, running=active and not ended, working_in_background=background)


def _still_at_work(host: Host, session: Session, seen: Sequence[Message]) -> bool:
    """A background shell or subagent wakes the session when it ends, so an idle session may not be finished."""
    on_host = host.session(session.id)
    family = {session.id, *(child.id for child in on_host.descendants())}
    with suppress(DirectoryGoneError):
        if host.shell.running_for(family, session.directory):
            return True
    # In the order in which the end of such work moves along: the inbox, a run, the transcript.
    if (family - {session.id}) & host.active() or on_host.inbox():
        return True
    newer = on_host.since(session.cursor)[len(seen) :]
    return bool(newer)
