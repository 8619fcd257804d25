"""Ways to break Shunter on purpose, each applied inside the processes that a test forks."""

import time

from shunter.shared import ids
from shunter.worker.jobs import deliver


def send_before_the_seal_is_committed():
    choose = deliver._next

    def choose_and_send(runtime, tx, session_id):
        if sending := choose(runtime, tx, session_id):
            text = deliver.render(runtime, sending.session, sending.batch)
            runtime.host.session(session_id).prompt(sending.batch.id, text, {})
        return sending

    deliver._next = choose_and_send


def derive_no_trigger_id():
    ids.trigger = lambda source, external_id: ids.fresh("tr_", 20)


def leave_the_mail_out_of_a_batchs_id():
    derive = ids.message
    ids.message = lambda session_id, *cause: derive(session_id, *(() if cause[0].startswith("tr_") else cause))


def set_the_clock_wrong(seconds):
    true_time = time.time
    time.time = lambda: true_time() + seconds
