"""Follows up a Worker's claim: commits its work, runs the project's checks, and has it reviewed."""

from shunter.shared.channels import conversations
from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import attempts, recovery, reviewing, verification
from shunter.shared.records.attempt import Attempt, Phase
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Outcome, Report, Ticket
from shunter.shared.records.workspace import Change, Evidence, Finding
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact, until_fresh
from shunter.shared.workspace import git
from shunter.shared.workspace.commands import run_configured, run_git
from shunter.shared.workspace.worktrees import diff_of

_OUTPUT_CHARACTERS = 6_000


def give_up(tx: Transition, cause: str, session_id: str) -> None:
    worker = tx.get(Session, session_id)
    if attempts.of(tx, worker).phase is Phase.VERIFYING:
        recovery.fail(tx, worker, f"its work could not be verified: {cause}")


def verify(runtime: Runtime, session_id: str) -> None:
    try:
        until_fresh(lambda: _verify(runtime, session_id))
    except InvalidError as error:
        cause = str(error)
        transact(runtime.store, lambda tx: give_up(tx, cause, session_id))


def _verify(runtime: Runtime, session_id: str) -> None:
    store = runtime.store
    worker = store.get(Session, session_id)
    attempt = store.get(Attempt, worker.work.attempt_id)
    if attempt.phase is not Phase.VERIFYING or attempt.claim is None:
        return
    claim = store.get(Report, attempt.claim)
    is_done = claim.outcome is Outcome.DONE
    change = _commit(runtime, worker, store.get(Ticket, attempt.ticket_id), claim)
    evidence = _check(runtime, worker, claim, change) if is_done else []
    findings: list[Finding] = []
    if is_done and runtime.options.work_options(worker.work.project).review and all(c.passed for c in evidence):
        if (reviewer := store.find(Session, reviewing.reviewer_id(worker, claim.id))) is None:
            diff = diff_of(runtime, change, str(worker.directory))
            transact(store, lambda tx: reviewing.begin(tx, _worker_on(tx, attempt), claim.id, diff))
        if not (reviewer and reviewer.review_part and reviewer.review_part.findings):
            return  # the reviewer's answer runs this job again
        findings = reviewer.review_part.findings

    def finish(tx: Transition) -> None:
        verification.finish(tx, _worker_on(tx, attempt), change, evidence, findings)
        conversations.publish_if_wanted(tx, tx.get(Ticket, attempt.ticket_id))

    transact(store, finish)


def _worker_on(tx: Transition, attempt: Attempt) -> Session:
    return tx.get(Session, tx.as_loaded(attempt).session_id)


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
