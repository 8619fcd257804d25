"""Messages with what became of them: one, a thread's, those that wait, and the latest."""

from contextlib import suppress
from itertools import islice

from shunter.shared.errors import NotFoundError
from shunter.shared.lifecycle import mailing, routers
from shunter.shared.operations import recall
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.receipts import receipt
from shunter.shared.operations.status import trigger_counts, trouble_text
from shunter.shared.operations.views import thread_cost
from shunter.shared.records import indexes
from shunter.shared.records.ticket import Ticket
from shunter.shared.records.trigger import Trigger
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.reader import Store
from shunter.shared.text import clip, one_line
from shunter.shared.wire import View, view
from shunter.web.board.queries.cards import cards

_LISTED = 20
_TICKETS_SHOWN = 10
_CHARACTERS_SHOWN = 20_000


def message(store: Store, name: str) -> View:
    found = receipt(store, name)
    trigger = store.get(Trigger, found["id"])
    return found | view(author=trigger.author, at=trigger.accepted_at, text=clip(trigger.text, _CHARACTERS_SHOWN))


def conversation(runtime: Runtime, request: recall.ThreadDetail) -> View:
    """Reads a thread's last triggers, each with its receipt, and the replies among them in order."""
    store, thread_id = runtime.store, request.thread_id
    found = recall.thread_detail(runtime, OPERATOR, request)
    triggers = [trigger | receipt(store, trigger["id"]) for trigger in found["triggers"]]
    replies = [reply | view(text=clip(reply["text"], _CHARACTERS_SHOWN)) for reply in found["replies"]]
    total = store.redis.xlen(store.keys.triggers(thread_id))
    # Both lists are cut to the same length, so the conversation is whole only from the later of the two cuts.
    cuts = [(triggers, total), (replies, store.redis.xlen(store.keys.outbox(thread_id)))]
    whole_from = max((shown[0]["at"] for shown, stored in cuts if 0 < len(shown) < stored), default=0)
    said = [entry for entry in triggers + replies if entry["at"] >= whole_from]
    index = indexes.thread_tickets(thread_id)
    return view(
        id=thread_id,
        said=sorted(said, key=lambda entry: entry["at"]),
        is_cut=bool(whole_from),
        is_posted=mailing.is_posted(store.options, thread_id),
        total=total,
        cost=thread_cost(store, thread_id),
        tickets=cards(store, store.get_all(Ticket, store.listed(index, _TICKETS_SHOWN, newest_first=True))),
        ticket_count=store.count(index),
    )


def waiting(store: Store, limit: int) -> list[View]:
    """Lists the oldest triggers that no host has yet."""
    keys = [store.keys.pending(router) for router in routers.names(store)]
    pending = [entry for key in keys for entry in store.redis.zrange(key, 0, limit - 1, withscores=True)]
    return _lines(store, [member.split()[0] for member, _ in sorted(pending, key=lambda entry: entry[1])[:limit]])


def lately(store: Store) -> View:
    entries = streams.latest(store, store.keys.latest_triggers, "triggers", _LISTED)
    newest_first = dict.fromkeys(reversed(" ".join(entries).split()))
    return view(
        waiting=waiting(store, _LISTED),
        pending=trigger_counts(store, indexes.ANY)[0],
        trouble=trouble_text(store),
        latest=_lines(store, list(islice(newest_first, _LISTED))),
    )


def _lines(store: Store, trigger_ids: list[str]) -> list[View]:
    lines = []
    for trigger_id in trigger_ids:
        with suppress(NotFoundError):  # a dropped one expires
            found = message(store, trigger_id)
            lines.append(found | view(text=one_line(found["text"], 120)))
    return lines
