"""Brings stored data of an older format up to date, at start-up and on `import`.

Only these modules know an old shape. To add a format, raise FORMAT, and list a module that converts the one before.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from shunter.shared.errors import SetupError
from shunter.shared.logs import log
from shunter.shared.migrations import format_2
from shunter.shared.migrations.converter import Converter
from shunter.shared.records.installation import FORMAT, ONLY, Installation
from shunter.shared.store import heartbeats
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import StaleError, Transition, transact

_MIGRATIONS = {2: format_2}


def migrate(store: Store, back_up: Callable[[], None] = lambda: None) -> None:
    """Runs the migrations that are due. Any number of processes may, and any of them may be killed."""
    if _has_yet_to_begin(store):
        # Asked again: what runs may be a new process, which has migrated the data meanwhile.
        if (running := _running_processes(store)) and _has_yet_to_begin(store):
            raise SetupError(
                f"the stored data must be migrated, and an older Shunter is still running ({', '.join(running)}); "
                "stop every process, with `shunter down` or your process manager, and start this one again"
            )
        back_up()
        transact(store, _begin)
    while (found := store.find(Installation, ONLY)) and found.migrating_from and found.format <= FORMAT:
        log.info("migrating the stored data to format %d", found.migrating_from + 1)
        with suppress(StaleError):  # another process has finished this one
            _MIGRATIONS[found.migrating_from + 1].convert(Converter(store, found))
            transact(store, partial(_advance, found))


def current_call(call: str, written_in: int) -> str:
    """Gives a job's call, as an export of that format spells it, under the job's present name."""
    name, *arguments = json.loads(call)
    for number in range(written_in + 1, FORMAT + 1):
        name = _MIGRATIONS[number].RENAMED_JOBS.get(name, name)
    return json.dumps([name, *arguments], ensure_ascii=False)


def _has_yet_to_begin(store: Store) -> bool:
    found = store.find(Installation, ONLY)
    return found is not None and found.format < FORMAT


def _running_processes(store: Store) -> list[str]:
    """Lists the processes that are alive. A new one has no heartbeat until it has migrated, so all are older."""
    beats, now_running = heartbeats.read(store), heartbeats.running(store)
    names = [f"{process.kind} on {process.name}" for process in now_running]
    # A stock `rq worker` has no heartbeat, and only RQ lists it.
    for key in store.redis.smembers(f"rq:workers:{store.keys.queue_name}"):
        machine, pid, ended = store.redis.hmget(key, "hostname", "pid", "death")
        name = f"{machine}:{pid}"
        if pid and not (ended or heartbeats.is_known_dead(name) or any(beat.name == name for beat in beats)):
            names.append(f"rq worker on {name}")
    return names


def _begin(tx: Transition) -> None:
    found = tx.get(Installation, ONLY)
    if found.format < FORMAT:
        found.format, found.migrating_from = FORMAT, found.data_format


def _advance(loaded: Installation, tx: Transition) -> None:
    found = tx.as_loaded(loaded)
    reached = found.data_format + 1
    found.migrating_from = reached if reached < FORMAT else None
