"""Follows up a Worker's claim: commits its work, runs the project's checks, and has it reviewed."""

from shunter.shared.channels import conversations
from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import attempts, recovery, reviewing, verification
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Outcome, Report, Ticket
from shunter.shared.records.workspace import Change, Evidence, Finding
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import git
from shunter.shared.workspace.commands import run_configured, run_git
from shunter.shared.workspace.worktrees import diff_of

_OUTPUT_CHARACTERS = 6_000


def give_up(tx: Transition, cause: str, session_id: str) -> None:
    worker = tx.get(Session, session_id)
    if tx.get(Attempt, worker.work.attempt_id).phase is Phase.VERIFYING:
        recovery.fail(tx, worker, f"its work could not be verified: {cause}")


def verify(runtime: Runtime, session_id: str) -> None:
    try:
        transact(runtime.store, lambda tx: _verify(runtime, tx, tx.get(Session, session_id)))
    except InvalidError as error:
        cause = str(error)
        transact(runtime.store, lambda tx: give_up(tx, cause, session_id))


def _verify(runtime: Runtime, tx: Transition, worker: Session) -> None:
    attempt = tx.get(Attempt, worker.work.attempt_id)
    if attempt.phase is not Phase.VERIFYING or attempt.claim is None:
        return
    claim, ticket = tx.store.get(Report, attempt.claim), attempts.ticket_of(tx, worker)
    change = _commit(runtime, worker, ticket, claim)
    evidence = _check(runtime, worker, claim, change) if claim.outcome is Outcome.DONE else []
    findings: list[Finding] | None = []
    wants_review = claim.outcome is Outcome.DONE and runtime.options.work_options(worker.work.project).review
    if wants_review and all(check.passed for check in evidence):
        findings = _review(runtime, tx, worker, claim, change)
    if findings is not None:
        verification.finish(tx, worker, change, evidence, findings)
        conversations.publish_if_wanted(tx, ticket)


def _commit(runtime: Runtime, worker: Session, ticket: Ticket, claim: Report) -> Change | None:
    """Only ever in the Worker's own worktree."""
    worktree, change = worker.work.worktree, ticket.change
    if worktree is None or change is None:
        return None
    message = f"{ticket.title}\n\nShunter-Ticket: {ticket.id}".replace("\0", "")
    output = run_git(runtime, worker, claim.id, "commit", worktree.path, worktree.branch, change.base, message)
    [commit], [count] = git.answers(output, "head"), git.answers(output, "count")
    return change.model_copy(update={"commit": commit, "files": git.answers(output, "file"), "file_count": int(count)})


def _check(runtime: Runtime, worker: Session, claim: Report, change: Change | None) -> list[Evidence]:
    """Up to the first that fails."""
    evidence = []
    for command in runtime.options.checks_of(worker.work.project):
        result = run_configured(runtime, worker, (claim.id, command), command)
        output, commit = result.output[-_OUTPUT_CHARACTERS:], change.commit if change else None
        evidence.append(
            Evidence(
                command=command, exit_status=result.exit_status, output=output, commit=commit, at=result.claimed_at
            )
        )
        if not evidence[-1].passed:
            break
    return evidence


def _review(
    runtime: Runtime, tx: Transition, worker: Session, claim: Report, change: Change | None
) -> list[Finding] | None:
    """None until the reviewer has answered; its answer runs this job again."""
    reviewer = tx.find(Session, reviewing.reviewer_id(worker, claim.id))
    if reviewer is None:
        reviewing.begin(tx, worker, claim.id, diff_of(runtime, change, str(worker.directory)))
    return reviewer.review_part.findings if reviewer and reviewer.review_part else None
