"""The jobs that write to a vendor: the next piece of a thread's outbox, and reactions."""

from shunter.shared.channels import channel, outbox
from shunter.shared.channels.interface import Channel, Post, RefusedError, VendorError
from shunter.shared.channels.notify import NotifyCommand
from shunter.shared.channels.records import Outbox, Pace, Unsent
from shunter.shared.config import Options
from shunter.shared.errors import RetryAt
from shunter.shared.lifecycle import mailing
from shunter.shared.logs import log
from shunter.shared.records.thread import Thread, ThreadReply
from shunter.shared.records.trigger import Trigger
from shunter.shared.rules import addresses
from shunter.shared.rules.secrets import blank
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job, current_job_id
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import secrets

_SENDERS_SECONDS = 120


def post(runtime: Runtime, thread_id: str) -> None:
    store = runtime.store
    if not mailing.is_posted(runtime.options, thread_id):
        return
    name, vendor, place = _destination(runtime.options, thread_id)
    if store.get(Thread, thread_id).source not in (name, addresses.NEWS_THREAD):
        return  # it had that name before there was such a channel
    sender = current_job_id()
    if (unsent := transact(store, lambda tx: _claim(tx, thread_id, name, vendor, sender))) is None:
        return

    reply, hidden = store.get(ThreadReply, unsent.reply_id), secrets.held(runtime)
    asked_in = store.find(Trigger, reply.trigger_id) if reply.trigger_id else None
    outcome = _send(vendor, reply, unsent, (asked_in and asked_in.place) or place, hidden)

    def record(tx: Transition) -> None:
        if (box := tx.get(Outbox, thread_id)).sender != sender:
            return
        if isinstance(outcome, VendorError):
            why, wait = blank(str(outcome), hidden), outcome.wait_after(unsent.failures)
            outbox.hold(tx, name, wait)
            outbox.failed(tx, box, why, lasting=isinstance(outcome, RefusedError), retry_after=wait)
        else:
            outbox.posted(tx, box, reply, is_last_piece=outcome)

    transact(store, record)


def _destination(options: Options, thread_id: str) -> tuple[str, Channel, str]:
    address = options.notify if thread_id == addresses.NEWS_THREAD else thread_id
    if isinstance(address, list):
        return addresses.NEWS_THREAD, NotifyCommand(address), ""
    name, place = addresses.source_and_place(str(address))
    return name, channel(options, name), place


def _claim(tx: Transition, thread_id: str, name: str, vendor: Channel, sender: str) -> Unsent | None:
    """Claims the next piece, and gives it as it stood before this try."""
    box = outbox.of_thread(tx, thread_id)
    if box.sender != sender and tx.now < box.busy_until:
        raise RetryAt(box.busy_until)
    if (unsent := outbox.head(tx, box)) is None:
        return None
    pace = outbox.pace(tx, name)
    if tx.now < (free_at := max(pace.next_post_at, pace.held_until)):
        if box.sender == sender:
            box.sender, box.busy_until = None, free_at
            tx.enqueue(Job.POST, thread_id)
            return None
        raise RetryAt(free_at)
    if vendor.seconds_between_posts:
        pace.next_post_at = tx.now + vendor.seconds_between_posts
    before = unsent.model_copy()
    box.sender, box.busy_until, unsent.tried_at = sender, tx.now + _SENDERS_SECONDS, unsent.tried_at or tx.now
    return before


def _send(vendor: Channel, reply: ThreadReply, unsent: Unsent, place: str, hidden: set[str]) -> bool | VendorError:
    """Posts a piece. Gives whether it was the reply's last, or else what went wrong."""
    try:
        pieces = vendor.pieces(blank(reply.text, hidden))
        for text in pieces[unsent.piece : unsent.piece + 1]:
            piece = Post(place, text, f"{reply.id}.{unsent.piece}", reply)
            if not (unsent.tried_at and vendor.has_posted(piece, unsent.tried_at)):
                vendor.post(piece)
    except VendorError as error:
        return error
    except Exception as error:  # the reply is kept and shown, like one that the vendor refused
        log.exception("posting %s failed", reply.id)
        return RefusedError(f"Shunter raised {type(error).__name__}; see its log")
    return unsent.piece + 1 >= len(pieces)


def react(runtime: Runtime, name: str, handle: str) -> None:
    store = runtime.store
    if (pace := store.find(Pace, name)) and store.now() < pace.held_until:
        return
    try:
        channel(runtime.options, name).acknowledge(handle)
    except VendorError as error:
        log.warning("%s: no reaction to %s: %s", name, handle, error)
        wait = error.retry_after
        transact(store, lambda tx: outbox.hold(tx, name, wait))
