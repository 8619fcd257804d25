"""Accepts the triggers that other programs XADD to the intake stream."""

import json
from contextlib import suppress

from redis.exceptions import ResponseError

from shunter.shared.errors import ShunterError
from shunter.shared.incoming import Incoming
from shunter.shared.lifecycle.intake import Intake
from shunter.shared.records.installation import ONLY, IntakeCursor
from shunter.shared.runtime import Runtime
from shunter.shared.store.connection import connect
from shunter.shared.store.transition import Transition, transact
from shunter.shared.validation import validated

GROUP = "shunter"
# Every scheduler is the same consumer and starts from its oldest unacknowledged entry. So a thread's order holds
# however many run, and what a killed one had read needs no claiming.
_CONSUMER = "scheduler"
_AT_ONCE = 100
_WAIT_MILLISECONDS = 3000  # for a new entry; redis-py gives up on an answer after 5 s
_DEAD_LETTERS_KEPT = 10_000

Fields = dict[bytes, bytes]


class RawIntake:
    def __init__(self, runtime: Runtime) -> None:
        self._store, self._stream = runtime.store, runtime.store.keys.intake
        self._redis = connect(runtime.machine.redis_url, decode=False)  # an entry need not be UTF-8

    def take_some(self) -> None:
        try:
            if not transact(self._store, self._accept_unacknowledged):
                self._redis.xreadgroup(GROUP, _CONSUMER, {self._stream: ">"}, count=_AT_ONCE, block=_WAIT_MILLISECONDS)
        except ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            with suppress(ResponseError):  # another scheduler was first
                self._redis.xgroup_create(self._stream, GROUP, id="0", mkstream=True)

    def _accept_unacknowledged(self, tx: Transition) -> bool:
        cursor = tx.find(IntakeCursor, ONLY)
        [(_, read)] = self._redis.xreadgroup(GROUP, _CONSUMER, {self._stream: "0"}, count=_AT_ONCE)
        entries: dict[str, Fields] = {entry_id.decode(): fields or {} for entry_id, fields in read}
        if not entries:
            return False
        (cursor or tx.add(IntakeCursor(id=ONLY))).entry_id = list(entries)[-1]

        valid = {}
        for entry_id, fields in entries.items():
            try:
                valid[entry_id] = validated(Incoming, {key.decode(errors="replace"): v for key, v in fields.items()})
            except ShunterError as error:
                _bury(tx, entry_id, fields, error)
        intake = Intake(tx, list(valid.values()))
        for entry_id, incoming in valid.items():
            try:
                intake.take(incoming)
            except ShunterError as error:
                _bury(tx, entry_id, entries[entry_id], error)
        tx.write("XACK", self._stream, GROUP, *entries)
        tx.write("XDEL", self._stream, *entries)
        return True


def _bury(tx: Transition, entry_id: str, fields: Fields, error: ShunterError) -> None:
    text = {key.decode(errors="backslashreplace"): v.decode(errors="backslashreplace") for key, v in fields.items()}
    letter = ("reason", str(error), "entry", entry_id, "fields", json.dumps(text, ensure_ascii=False))
    tx.write("XADD", tx.keys.dead_letters, "MAXLEN", "~", _DEAD_LETTERS_KEPT, "*", *letter)
