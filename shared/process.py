"""The parts that long-running processes share: their log, signals and heartbeat, and outliving an outage."""

import atexit
import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from shunter.shared import logs
from shunter.shared.errors import ShunterError
from shunter.shared.logs import AsJson, InWords, log
from shunter.shared.rules.secrets import is_distinctive
from shunter.shared.runtime import Runtime
from shunter.shared.store import heartbeats
from shunter.shared.store.connection import OUTAGES
from shunter.shared.workspace import secrets

_RETRY_SECONDS = 0.5


def begin() -> threading.Event:
    """Starts the log, and gives an event that SIGTERM or Ctrl-C sets."""
    handler = logging.StreamHandler()
    handler.setFormatter(InWords() if sys.stderr.isatty() else AsJson())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(logging.INFO)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def freeze_what_is_loaded() -> None:
    """Hides loaded objects from the collector. Full collections are then short and frequent, and stall no work."""
    gc.freeze()
    gc.collect()


def get_ready(runtime: Runtime) -> None:
    """Checks and migrates the data, and from then on keeps Shunter's secrets out of the log."""
    runtime.check()
    logs.hidden.update(filter(is_distinctive, secrets.held(runtime)))


def wait_for_redis(runtime: Runtime, stopping: threading.Event) -> bool:
    """Waits for Redis; False if told to stop first. A Redis that answers but is not fit to use raises."""
    complained = False
    while not stopping.is_set():
        try:
            get_ready(runtime)
        except OUTAGES as error:
            if not complained:
                log.warning("waiting for Redis: %s", error)
            complained = True
            stopping.wait(_RETRY_SECONDS)
        else:
            return True
    return False


def start_heartbeat(runtime: Runtime, kind: str, stopping: threading.Event) -> None:
    def beat() -> None:
        heartbeats.beat(runtime.store, kind)
        if stopping.wait(heartbeats.EVERY_SECONDS):
            with suppress(*OUTAGES):
                heartbeats.withdraw(runtime.store, kind)

    atexit.register(in_background("heartbeat", beat, stopping).join, _RETRY_SECONDS)


def repeat_until_stopped(name: str, step: Callable[[], object], stopping: threading.Event) -> None:
    """Repeats `step` until told to stop, whatever it raises. An outage is logged once, not at each try."""
    last_complaint = None
    while not stopping.is_set():
        try:
            step()
        except Exception as error:
            if str(error) != last_complaint:
                log.warning("%s: %s", name, error, exc_info=not isinstance(error, (*OUTAGES, ShunterError)))
            last_complaint = str(error)
            stopping.wait(_RETRY_SECONDS)
        else:
            last_complaint = None


def in_background(name: str, step: Callable[[], object], stopping: threading.Event) -> threading.Thread:
    thread = threading.Thread(target=repeat_until_stopped, args=(name, step, stopping), name=name, daemon=True)
    thread.start()
    return thread
