"""Brings a Worker up to date before a follow-up: after a merge or a discard, with its pull request or its target."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from shunter.shared.lifecycle import mailing
from shunter.shared.opencode.errors import CommandError
from shunter.shared.records.mail import Mail, MailKind
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.workspace import Checkout, Onto, Published, Settled, Workspace
from shunter.shared.runtime import Runtime
from shunter.shared.workspace import commands, saving, script
from shunter.shared.workspace.preparing import Target
from shunter.shared.workspace.projects import Recipe

PULL_REQUEST = "pull-request"  # the name of its branch in a Worker's clone

_SLUG_LENGTH = 40
_OTHERS_KEPT = 20


@dataclass(frozen=True)
class Plan:
    stayed: Checkout  # as it is if its workspace cannot be moved
    moved: Checkout | None = None
    settled: Settled | None = None
    behind: int = 0  # commits of its target

    def mail(self, checkout: Checkout) -> Mail | None:
        """Tells the Worker what came of it."""
        if self.behind:
            return mailing.compose(MailKind.TARGET_MOVED, branch=checkout.target, commits=self.behind)
        moved = checkout.head != self.stayed.head or checkout.name != self.stayed.name
        if not (moved or self.settled or checkout.must_merge):
            return None
        state, into = (self.settled.state, self.settled.into) if self.settled else (None, None)
        facts: dict[str, Any] = {"branch": checkout.name, "commit": checkout.head, "offered": PULL_REQUEST}
        return mailing.compose(MailKind.CAUGHT_UP, settled=state, into=into, moved=moved, **facts)


def branch_name(ticket: Ticket) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", ticket.title.lower()))[:_SLUG_LENGTH].strip("-") or "ticket"
    return f"shunter/{slug}-{ticket.id[-6:]}" + (f"-{len(ticket.attempts)}" if len(ticket.attempts) > 1 else "")


def plan(runtime: Runtime, checkout: Checkout, ticket: Ticket, recipe: Recipe, origin: Target) -> Plan:
    if not checkout.catches_up:
        return Plan(checkout)
    checkout = checkout.model_copy(update={"catches_up": False})
    if checkout.settled and checkout.settled.commit == checkout.head:
        return _from_the_new_tip(runtime, checkout, checkout.settled, ticket, recipe, origin)
    if checkout.published:
        return _with_its_pull_request(runtime, checkout, checkout.published, ticket)
    return _with_its_target(runtime, checkout)


def is_behind(runtime: Runtime, checkout: Checkout) -> bool:
    """Tells whether the branch that the work is for has commits which the Worker has not been told of."""
    return bool(_with_its_target(runtime, checkout).behind)


def _with_its_target(runtime: Runtime, checkout: Checkout) -> Plan:
    """Offers the tip, which the Worker need not merge. Its change is put onto that in any case."""
    if not (checkout.target and checkout.root) or checkout.published or checkout.must_merge:
        return Plan(checkout)
    known = [checkout.root, str(checkout.head), *checkout.others]
    try:
        found = find_target(runtime, checkout.repository, checkout.target, merged=[checkout.root], known=known)
    except CommandError:  # whatever next needs the repository says what is wrong with it
        return Plan(checkout)
    if not (behind := int(found.one("ahead") or 0)):
        return Plan(checkout)
    tip = found.one("tip")
    offered = {"parts": checkout.parts | {checkout.target: tip}, "others": _others(checkout, tip)}
    onto = None if found.one("undone") else Onto(commit=tip, root=tip)
    return Plan(checkout.model_copy(update=offered | {"onto": onto}), behind=behind)


def find_target(
    runtime: Runtime, repository: str, target: str, *, merged: Iterable[str] = (), known: Iterable[str] = ()
) -> script.Answers:
    return commands.ask(runtime, "find_target", repository=repository, target=target, merged=merged, known=known)


def _from_the_new_tip(
    runtime: Runtime, checkout: Checkout, settled: Settled, ticket: Ticket, recipe: Recipe, origin: Target
) -> Plan:
    found = commands.run_script(
        runtime,
        "find_start",
        ticket.id,
        repository=checkout.repository,
        tree=ticket.id,
        base_branch=recipe.project.base_branch,
        prefer="remote" if settled.on_remote else origin.prefer,
        follows=None if settled.on_remote else settled.into or checkout.target,
    )
    start, base = found.one("start"), found.one("base")
    moved = _on_a_new_branch(checkout, ticket, root=start, head=start)
    moved.target, moved.others = found.one("target") or None, _others(checkout, *[base] * (base != start))
    moved.published = moved.settled = None
    return Plan(checkout, moved, settled)


def _with_its_pull_request(runtime: Runtime, checkout: Checkout, published: Published, ticket: Ticket) -> Plan:
    try:
        found = fetch_pull(runtime, checkout, ticket.id, published.branch, published.base)
    except commands.ScriptError:
        return Plan(checkout)  # the push takes their commits then, or says why it cannot
    if found.one("is_in_head"):
        return Plan(checkout)
    tip, root = found.one("tip"), found.one("root")
    parts = checkout.parts | {PULL_REQUEST: tip}
    offered = {"onto": Onto(commit=tip, root=root), "parts": parts, "others": _others(checkout)}
    stayed = checkout.model_copy(update=offered)
    if checkout.head != published.commit:
        return Plan(stayed)  # it has work that is not there
    if found.one("holds_head"):
        moved = checkout.model_copy(update={"head": tip, "root": root, "first_root": None})
    else:
        moved = _on_a_new_branch(checkout, ticket, root=root, head=tip)
    moved.published, moved.others = published.model_copy(update={"commit": tip}), _others(checkout)
    return Plan(stayed, moved)


def _others(checkout: Checkout, *more: str) -> list[str]:
    """Adds the root that the Worker leaves. Its clone keeps that, and it may be a commit that was never pushed."""
    return list(dict.fromkeys([*checkout.others, str(checkout.root), *more]))[-_OTHERS_KEPT:]


def _on_a_new_branch(checkout: Checkout, ticket: Ticket, *, root: str, head: str) -> Checkout:
    name, pins = branch_name(ticket), [*checkout.former_pins, checkout.pin]
    anew = {"name": name, "branch": name, "root": root, "head": head, "former_pins": pins}
    return checkout.model_copy(update=anew | {"first_root": None, "parts": {}, "onto": None})


def fetch_pull(
    runtime: Runtime, checkout: Checkout, name: object, branch: str | None, base: str, sent: Iterable[str] = ()
) -> script.Answers:
    """Fetches a pull request's branch, or with none its base, with the operator's own access to the remote."""
    return commands.run_script(
        runtime,
        "fetch_pull",
        name,
        repository=checkout.repository,
        tree=checkout.pin,
        pin=f"{checkout.pin}.remote",
        branch=branch,
        base_branch=base,
        head=checkout.head,
        sent=sent,
    )


def move(runtime: Runtime, workspace: Workspace, wanted: Plan) -> Checkout:
    """Moves a workspace that was kept, with what is uncommitted in it. Gives the checkout as it then is."""
    old, new = wanted.stayed, wanted.moved
    if new is None:
        return old
    found = saving.run_in_clone(
        runtime,
        workspace,
        old,
        "move_on",
        (workspace.id, new.name, new.head),
        head=old.head,
        start=new.head,
        former_branch=old.name,
        branch=new.name,
        target=new.target if wanted.settled else None,
        pin=new.pin,
    )
    return new if found.one("moved") else old.model_copy(update={"former_pins": [*old.former_pins, new.pin]})
