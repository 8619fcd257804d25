"""Ways to break Shunter on purpose, each applied inside the processes that a test forks."""

import time

from shunter.shared import ids
from shunter.worker.jobs import deliver


def send_before_the_seal_is_committed():
    prepare = deliver._prepare

    def prepare_and_send(runtime, store, sending):
        prepare(runtime, store, sending)
        deliver._send(runtime, runtime.store, sending)

    deliver._prepare = prepare_and_send


def derive_no_trigger_id():
    ids.trigger = lambda source, external_id: ids.fresh("tr_", 20)


def leave_the_mail_out_of_a_batchs_id():
    derive = ids.message
    ids.message = lambda session_id, *cause: derive(session_id, *(() if cause[0].startswith("tr_") else cause))


def set_the_clock_wrong(seconds):
    true_time = time.time
    time.time = lambda: true_time() + seconds
