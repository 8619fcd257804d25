"""Pushes a verified ticket's branch to GitHub, and sees that it has one draft pull request."""

from shunter.shared.channels import conversations
from shunter.shared.channels.github_heads import github, waiting_out_outages
from shunter.shared.channels.github_push import push
from shunter.shared.channels.records import Conversation
from shunter.shared.lifecycle import alerts, mailing
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Change
from shunter.shared.rules import addresses
from shunter.shared.rules.secrets import blank
from shunter.shared.rules.verification import named
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import secrets


def give_up(tx: Transition, cause: str, _host: str, ticket_id: str) -> None:
    ticket = tx.store.get(Ticket, ticket_id)
    text = f"The work is verified, but I could not publish it: {cause}. `shunter retry` tries again."
    mailing.to_thread(tx, ticket.thread_id, text, ticket.triggers, ticket.id)


def publish(runtime: Runtime, _host: str, ticket_id: str) -> None:
    ticket = runtime.store.get(Ticket, ticket_id)
    name, place = addresses.source_and_place(ticket.thread_id)
    assert ticket.change, "only a ticket with a branch is published"
    with waiting_out_outages(runtime, name):
        _publish(runtime, name, place, ticket, ticket.change)


def _publish(runtime: Runtime, name: str, place: str, ticket: Ticket, change: Change) -> None:
    store, hub, repository = runtime.store, github(runtime, name), addresses.repository_of(place)
    start = change.root
    if change.commit == start or not (conversation := transact(store, lambda tx: _begin(tx, ticket, change))):
        return
    about = hub.api.get(repository, "")
    push(runtime.shell, change, start, about["clone_url"], hub.api.token(repository))

    project = runtime.options.projects[str(addresses.project_of(ticket.router))]
    base = conversation.head.base if conversation.head else project.base_branch or about["default_branch"]
    hidden = secrets.held(runtime)
    warning = f"\n\nIt changes its checks, and passes only with its own {named(change.changed_checks)}."
    text = f"Asked for in {place}.\n\n{ticket.summary}{warning if change.changed_checks else ''}"
    title, text = blank(ticket.title, hidden), blank(text, hidden)
    pull = hub.open_pull_request(repository, change.branch, base, title, text)

    def tell(tx: Transition) -> None:
        conversation = tx.get(Conversation, ticket.thread_id)
        conversations.link(tx, conversation, addresses.issue_place(repository, pull["number"]))
        alerts.clear(tx, f"channel-{name}")
        if (pushed := conversation.branches[change.branch]).told != change.commit:
            pushed.told = change.commit
            said = f"Pushed {str(change.commit)[:10]} to {pull['html_url']}"
            mailing.to_thread(tx, ticket.thread_id, said, ticket.triggers, ticket.id)

    transact(store, tell)


def _begin(tx: Transition, ticket: Ticket, change: Change) -> Conversation | None:
    """Records the commit before it is pushed, since a check on it may fail at once."""
    conversation = tx.get(Conversation, ticket.thread_id)
    pushed = conversation.branches[change.branch]
    is_stopped = tx.store.get(Thread, ticket.thread_id).muted and not ticket.retry_of
    if pushed.ticket_id != ticket.id or pushed.told == change.commit or is_stopped:
        return None
    pushed.commit = change.commit
    repository = addresses.repository_of(addresses.source_and_place(ticket.thread_id)[1])
    conversations.link(tx, conversation, addresses.branch_place(repository, change.branch))
    return conversation
