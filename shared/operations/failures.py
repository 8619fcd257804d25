"""Jobs that kept failing, raw entries that were refused and replies not posted: seeing them, and trying them again."""

import json

from shunter.shared.channels import outbox
from shunter.shared.channels.records import Outbox
from shunter.shared.records import indexes
from shunter.shared.store.jobs import JobCall
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact
from shunter.shared.wire import View, view


def failed_jobs(store: Store, limit: int | None = None) -> list[View]:
    """Lists the failed jobs, newest first."""
    found = []
    for job_id in store.redis.zrange(store.keys.failed_jobs, 0, -1 if limit is None else limit - 1, desc=True):
        call, cause = store.redis.hmget(store.keys.job(job_id), "description", "cause")
        found.append(view(id=job_id, call=call, cause=cause or "see `rq info`"))
    return found


def dead_letters(store: Store, limit: int) -> list[View]:
    """Lists the dead letters, newest first."""
    letters = store.redis.xrevrange(store.keys.dead_letters, count=limit)
    return [view(id=letter_id, cause=letter["reason"]) for letter_id, letter in letters]


def unsent_replies(store: Store, limit: int = 50) -> list[View]:
    return [
        view(id=unsent.reply_id, thread_id=box.id, cause=unsent.why, retrying=unsent not in box.refused)
        for box in store.get_all(Outbox, store.listed(indexes.UNSENT, limit))
        for unsent in (box.refused + box.next)[:limit]
        if unsent.why
    ][:limit]


def retry_all(store: Store) -> View:
    def retry(tx: Transition) -> View:
        replies = sum(outbox.send_again(tx, box) for box in tx.get_all(Outbox, store.listed(indexes.UNSENT)))
        return view(jobs=_requeue_jobs(tx), dead_letters=_resend_dead_letters(tx), replies=replies or None)

    return transact(store, retry)


def _requeue_jobs(tx: Transition) -> int:
    failed = failed_jobs(tx.store)
    for job in failed:
        tx.write("ZREM", tx.keys.failed_jobs, job["id"])
        tx.write("DEL", tx.keys.job(job["id"]), tx.keys.job_results(job["id"]))
        if "call" in job:
            call = JobCall.parse(job["call"])
            tx.enqueue(call.job, *call.args)
    return len(failed)


def _resend_dead_letters(tx: Transition) -> int:
    """Sends dead letters again.

    One that is still bad comes back. Its old entry ID keeps it from being accepted twice.
    """
    letters = tx.store.redis.xrange(tx.keys.dead_letters)
    for letter_id, letter in letters:
        fields = {"id": f"entry-{letter['entry']}"} | json.loads(letter["fields"])
        tx.write("XADD", tx.keys.intake, "*", *(part for field in fields.items() for part in field))
        tx.write("XDEL", tx.keys.dead_letters, letter_id)
    return len(letters)
