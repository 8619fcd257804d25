"""A reviewer: a new session with no tools, which judges a ticket's acceptance against its diff."""

from shunter.shared import ids
from shunter.shared.lifecycle import attempts, mailing
from shunter.shared.records.mail import MailKind
from shunter.shared.records.session import ReviewPart, Session
from shunter.shared.rules.reviews import findings
from shunter.shared.store import streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition
from shunter.shared.text import clip, one_line

_DIFF_CHARACTERS = 200_000


def reviewer_id(worker: Session, claim: str) -> str:
    return ids.session(worker.id, "review", claim)


def begin(tx: Transition, worker: Session, claim: str, diff: str) -> None:
    if tx.find(Session, reviewer_id(worker, claim)):
        return
    ticket = attempts.ticket_of(tx, worker)
    reviewer = Session(
        id=reviewer_id(worker, claim),
        router=worker.router,
        host=worker.host,
        title=f"🔍 review-{one_line(ticket.title, 60)}",
        directory=worker.directory,
        model=tx.options.reviewer_model or worker.model,
        created_at=tx.now,
        review_part=ReviewPart(worker_id=worker.id, attempt_id=worker.work.attempt_id, acceptance=ticket.acceptance),
    )
    keys = (tx.keys.record(Session.kind, reviewer.id), tx.keys.mail(reviewer.id), tx.keys.generation(reviewer.id))
    streams.keep_with(tx, ticket.thread_id, *keys)
    quote = clip(diff, _DIFF_CHARACTERS) or "(no change)"
    brief = mailing.compose(MailKind.REVIEW, quote=quote, objective=ticket.objective, acceptance=ticket.acceptance)
    mailing.to_session(tx, tx.add(reviewer), brief)


def end(tx: Transition, reviewer: Session, answer: str, *, otherwise: str) -> None:
    if (part := reviewer.review_part) and part.findings is None:
        part.findings = findings(part.acceptance, answer, otherwise=otherwise)
        reviewer.retired, reviewer.stopping = True, True
        tx.enqueue(Job.SYNC, reviewer.id)
        tx.enqueue(Job.VERIFY, part.worker_id)
