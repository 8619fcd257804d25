"""One look at a session and its subagents on their host."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from shunter.shared import ids
from shunter.shared.opencode.errors import DirectoryGoneError
from shunter.shared.opencode.host import Host
from shunter.shared.opencode.session import HostSession
from shunter.shared.records.ask import Asked
from shunter.shared.records.session import Role, Run, Session
from shunter.shared.records.spend import Spend
from shunter.shared.records.transcript import Message, ModelStep
from shunter.shared.rules.runs import follow, settled_part, with_whole_answers
from shunter.shared.rules.secrets import blank


@dataclass(frozen=True)
class SessionSnapshot:
    messages: Sequence[Message]  # new since the session's cursor, and settled
    unsettled: Sequence[Message]  # those after them, which will be read again
    run: Run  # as the settled ones leave it
    closing_words: str  # of a Router's or a reviewer's run that is no longer going
    running: bool
    working_in_background: bool
    background_commands: Sequence[str]  # if shells are all that it has left at work
    has_subagents: bool
    steps_in_hand: Sequence[ModelStep]  # its own and its subagents'
    asks: Sequence[Asked]
    totals: Mapping[str, Spend]
    fingerprint: str  # changes when any of their transcripts does


def read_session(host: Host, session: Session, secrets: Collection[str]) -> SessionSnapshot:
    on_host = host.session(session.id, secrets)
    # Asked first: a run that ends between the two questions then shows its end, and is not taken for one cut off.
    active = host.active()
    new = on_host.since(session.cursor, awaited=[batch.id for batch in session.batches])
    messages = [  # blanked again, since a cut may have gone through a secret
        replace(message, text=blank(message.text, secrets)) if isinstance(message, ModelStep) else message
        for message in with_whole_answers(settled_part(new, active=session.id in active))
    ]
    run = follow(session.run, messages)
    ended = run.ending is not None and len(messages) == len(new)
    running = session.id in active and not ended

    calls = [call for step in new if isinstance(step, ModelStep) for call in step.calls]
    has_subagents = session.has_subagents or any(call.name == "subagent" for call in calls)
    children = on_host.descendants() if has_subagents else []
    last_steps = {session.id: [step for step in new[len(messages) :] if isinstance(step, ModelStep) and running]}
    last_steps |= {child.id: host.session(child.id, secrets).last_steps(1) for child in children if child.id in active}
    in_hand = {member: steps[-1] for member, steps in last_steps.items() if steps and not steps[-1].finished}
    family = [session.id, *(child.id for child in children)]
    newest = new[-1].id if new else session.cursor and session.cursor.message_id
    own = [on_host.info()] if messages or session.batches else []
    may_go_on = ended and run.backgrounded
    shells = host.background_shells(family, session.location) if may_go_on else {}
    has_more = may_go_on and _has_more_coming(host, session, family, len(messages))
    return SessionSnapshot(
        messages,
        new[len(messages) :],
        run,
        "" if running or session.role is Role.WORKER else _closing_words(on_host, run, messages),
        running,
        working_in_background=bool(shells) or has_more,
        background_commands=[] if has_more else [blank(command, secrets) for command in shells.values()],
        has_subagents=has_subagents,
        steps_in_hand=list(in_hand.values()),
        asks=_asks(host, in_hand, secrets) if session.role is Role.WORKER else [],
        totals={member.id: member.spend for member in [*children, *own]},
        fingerprint=ids.digest(newest, repr(last_steps), length=12),
    )


def _closing_words(on_host: HostSession, run: Run, new: Sequence[Message]) -> str:
    if run.answer_id is None:
        return ""
    answer = next((message for message in new if message.id == run.answer_id), None) or on_host.message(run.answer_id)
    return answer.text.strip() if isinstance(answer, ModelStep) else ""


def _asks(host: Host, in_hand: Mapping[str, ModelStep], secrets: Collection[str]) -> list[Asked]:
    """Only a tool call asks, so a session with none open is not asked about."""
    with suppress(DirectoryGoneError):
        asking = [host.session(member, secrets) for member, step in in_hand.items() if step.calls]
        return [ask for member in asking for ask in member.open_asks()]
    return []


def _has_more_coming(host: Host, session: Session, family: Sequence[str], seen: int) -> bool:
    """A background shell or subagent wakes the session when it ends, so an idle session may not be finished."""
    on_host = host.session(session.id)
    # In the order in which the end of such work moves along: a subagent's run, the inbox, the transcript.
    return bool(host.active().intersection(family[1:]) or on_host.inbox() or on_host.since(session.cursor)[seen:])
