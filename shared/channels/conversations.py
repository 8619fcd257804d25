"""Keeps a channel's record of a thread, and of the branches made for it."""

from shunter.shared.channels.records import Conversation, Link, Overheard, Pushed
from shunter.shared.config.sources import ChannelSource, GitHubSource
from shunter.shared.lifecycle import mailing
from shunter.shared.records.attempt import Attempt
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.trigger import Route, Stage
from shunter.shared.rules import addresses
from shunter.shared.store import receipts, streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition
from shunter.shared.workspace.preparing import Target

_OVERHEARD_KEPT = 50
_OVERHEARD_SECONDS = 15 * 60  # GitHub says that a delivery can lag by minutes


def overhear(tx: Transition, thread_id: str, said: Overheard) -> None:
    """Keeps a message, for a while, on a thread that does not exist yet."""
    conversation = tx.find(Conversation, thread_id) or Conversation(id=thread_id)
    others = [other for other in conversation.overheard if other.id != said.id]
    conversation.overheard = [*others, said][-_OVERHEARD_KEPT:]
    tx.add(conversation, lifetime=_OVERHEARD_SECONDS)


def begin(tx: Transition, thread_id: str, *, on_pull_request: bool) -> Conversation:
    """Takes the place of one that held what was overheard, which the caller must have read."""
    streams.add_owned_keys(tx, thread_id, tx.keys.record(Conversation.kind, thread_id))
    return tx.add(Conversation(id=thread_id, on_pull_request=on_pull_request))


def origin(store: Store, thread_id: str) -> Target:
    """Says where a thread's work starts, and whether it gets the operator's ignored files."""
    source = store.options.sources.get(addresses.source_and_place(thread_id)[0])
    # A thread keeps its conversation if its channel leaves the config, and is no more the operator's for that.
    conversation = store.find(Conversation, thread_id)
    if conversation is None and not isinstance(source, ChannelSource):
        return Target(prefer="local", include=True)
    head = conversation.head if conversation else None
    return Target(
        prefer="remote" if isinstance(source, GitHubSource) and source.pull_requests else "local",
        pull=head.ref if head else None,
        include=isinstance(source, ChannelSource) and source.worktree_include and not (head and head.is_fork),
    )


def publish_if_wanted(tx: Transition, ticket: Ticket) -> None:
    """Has a verified ticket published, if its source opens pull requests. A subtask's work goes with its parent's."""
    source = tx.options.sources.get(addresses.source_and_place(ticket.thread_id)[0])
    if not (isinstance(source, GitHubSource) and source.pull_requests and ticket.verified and not ticket.depth):
        return
    if ticket.change and (conversation := tx.find(Conversation, ticket.thread_id)):
        conversation.branches.setdefault(ticket.change.branch, Pushed(ticket_id=ticket.id)).ticket_id = ticket.id
        tx.enqueue(Job.PUBLISH, ticket.change.host, ticket.id)


def worker_on(tx: Transition, branch: Pushed) -> Session | None:
    """Finds the Worker that made the branch, unless that one takes no more mail."""
    attempt = tx.store.get(Attempt, tx.store.get(Ticket, branch.ticket_id).attempts[-1])
    worker = tx.get(Session, attempt.session_id)
    return None if worker.retired else worker


def send_back(tx: Transition, worker: Session, trigger_id: str) -> None:
    """Gives a failed check to this Worker, whichever one the thread's follow-ups go to."""
    thread = tx.get(Thread, worker.work.thread_id)
    thread.asked_again(trigger_id)
    if worker.id not in thread.workers:
        thread.workers.insert(0, worker.id)  # so that a stop reaches it
    streams.mark_pending(tx, thread.router, thread.id, trigger_id)
    worker.work.changed_at = tx.now  # so that a Worker being retired at this instant sees the mail
    mailing.to_session(tx, worker, mailing.compose(MailKind.TRIGGER, thread.id, triggers=[trigger_id]))
    why = "to the Worker whose branch failed"
    receipts.note(tx, [trigger_id], Stage.ROUTED, why, route=Route.WORKER, session_id=worker.id)


def link(tx: Transition, conversation: Conversation, place: str) -> None:
    """Makes all later messages in that place part of this conversation."""
    name = addresses.thread_id(addresses.source_and_place(conversation.id)[0], place)
    if tx.find(Link, name) is None:
        tx.add(Link(id=name, thread_id=conversation.id))
        streams.add_owned_keys(tx, conversation.id, tx.keys.record(Link.kind, name))
