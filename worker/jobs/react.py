"""Shows the author of a message that it was taken. It is worth doing only at once, so it is tried once."""

from shunter.shared.channels import channel
from shunter.shared.channels.interface import VendorError
from shunter.shared.lifecycle import outbox
from shunter.shared.process import log
from shunter.shared.records.conversation import Pace
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact
from shunter.worker.job import job


@job()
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
