"""A report is a claim. This is what becomes of it once the work has been committed, checked and reviewed."""

from collections.abc import Sequence

from shunter.shared.lifecycle import attempts, mailing, phases, reports
from shunter.shared.records.attempt import Phase
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Outcome, Report, Status
from shunter.shared.records.trigger import Stage
from shunter.shared.records.workspace import Change, Evidence, Finding
from shunter.shared.rules.outcomes import Conclusion
from shunter.shared.rules.verification import failure_summary, footer
from shunter.shared.store import receipts
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition
from shunter.shared.text import one_line

_EVIDENCE_KEPT = 30


def finish(
    tx: Transition, worker: Session, change: Change | None, evidence: Sequence[Evidence], findings: list[Finding]
) -> None:
    attempt, ticket = attempts.of(tx, worker), attempts.ticket_of(tx, worker)
    claim, unposted = tx.store.get(Report, str(attempt.claim)), tx.store.get_all(Report, attempt.held_reports)
    attempt.claim, attempt.held_reports = None, [report.id for report in unposted if report.id != claim.id]
    ticket.change, ticket.review = change, findings
    ticket.evidence = [*ticket.evidence, *evidence][-_EVIDENCE_KEPT:]
    notes: list[str] = []
    if (worktree := worker.work.worktree) and change:
        worktree.head, notes = change.commit, worktree.notes
    tx.enqueue(Job.DELIVER, worker.id)  # mail waits while the work is verified

    lacking = failure_summary(evidence, findings)
    if lacking:
        receipts.note(tx, worker.work.answering, Stage.CHECKED, one_line(lacking, 200))
    if lacking and attempt.fix_rounds < tx.options.work_options(worker.work.project).fix_rounds:
        phases.move(tx, attempt, Phase.RUNNING)
        attempt.reminded, attempt.fix_rounds = False, attempt.fix_rounds + 1
        mailing.to_session(tx, worker, mailing.compose(MailKind.SENT_BACK, quote=lacking))
        return

    done = claim.outcome is Outcome.DONE and not lacking
    ticket.verified = done and bool(evidence)
    facts = footer(ticket, evidence, notes, done=done)
    if worktree:
        worktree.notes = []
    if lacking:
        ticket.summary = f"The Worker reported done, but {lacking}"
        reports.settle(
            tx, worker, Conclusion(Status.FAILED, f"the Worker reported done, but {lacking}\n{facts}".strip())
        )
        return
    triggers, attempt.held_reports = worker.work.answering, []
    if evidence:
        receipts.note(tx, triggers, Stage.CHECKED, "the checks passed")
    mailing.to_thread(tx, ticket.thread_id, "\n\n".join([*(r.text for r in unposted), facts]), triggers, ticket.id)
    conclusion = Conclusion(Status(str(claim.outcome)), f"the Worker reported {claim.outcome}", in_report=True)
    reports.settle(tx, worker, conclusion, and_tell_router=not unposted)
    for report in unposted:
        reports.tell_router(tx, worker, report)
