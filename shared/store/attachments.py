"""Keeps attached files in Redis until a host has them.

Their sizes are listed by ID, and not added to a counter, so that to remove one twice changes nothing.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable

from shunter.shared.records.trigger import Trigger
from shunter.shared.store import streams
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


def add(tx: Transition, thread_id: str, attachment_id: str, data: bytes) -> None:
    tx.acknowledge(file_bytes=len(data))
    tx.write("SET", tx.keys.attachment(attachment_id), b64encode(data).decode())
    tx.write("HSET", tx.keys.attachments, attachment_id, f"{len(data)} {thread_id}")
    streams.add_owned_keys(tx, thread_id, tx.keys.attachment(attachment_id))


def read(store: Store, attachment_id: str) -> bytes | None:
    stored = store.redis.get(store.keys.attachment(attachment_id))
    return None if stored is None else b64decode(stored)


def remove(tx: Transition, attachment_ids: Iterable[str]) -> None:
    for attachment_id in attachment_ids:
        tx.write("UNLINK", tx.keys.attachment(attachment_id))
        tx.write("HDEL", tx.keys.attachments, attachment_id)


def remove_of_triggers(tx: Transition, trigger_ids: Iterable[str]) -> None:
    remove(tx, (file.id for trigger in tx.store.get_all(Trigger, trigger_ids) for file in trigger.files))


def remove_of_thread(tx: Transition, thread_id: str) -> None:
    prefix, owned = tx.keys.attachment(""), tx.store.redis.smembers(tx.keys.owned_keys(thread_id))
    remove(tx, (key.removeprefix(prefix) for key in owned if key.startswith(prefix)))


def sizes_by_thread(store: Store) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for attachment_id, entry in store.redis.hgetall(store.keys.attachments).items():
        size, _, thread_id = entry.partition(" ")
        found.setdefault(thread_id, {})[attachment_id] = int(size)
    return found
