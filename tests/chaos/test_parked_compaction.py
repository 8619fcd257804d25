import pytest

from shunter.shared.idle.records import Upkeep
from shunter.shared.store.transition import transact
from support.upkeep import compactions, finished_worker, timer_of
from support.waiting import eventually


@pytest.mark.config('idle.policy = "fixed"')
def test_a_compaction_that_was_parked_on_the_host_is_withdrawn_before_the_next_prompt_wakes_it(stack):
    worker = finished_worker(stack)
    eventually(lambda: timer_of(stack, worker))
    stack.kill("scheduler")  # so that nothing else sees the session before the delivery does
    stack.quiet()
    on_host, answer, gate = stack.runtime.host.session(worker), stack.model.worker, stack.model.gate()
    stack.model.worker = gate
    stack.opencode("POST", f"/session/{worker}/prompt", {"text": "Hold on."})
    eventually(lambda: gate.held)
    transact(stack.store, lambda tx: setattr(tx.get(Upkeep, worker).period, "compaction_id", "msg_shparked"))
    stack.runtime.caches.compact(worker, "msg_shparked")
    on_host.interrupt()  # parks its inbox, as a crash does
    stack.model.worker = answer

    trigger = stack.send("More.")

    eventually(lambda: "delivered" in stack.stages(trigger))
    stack.opencode("POST", f"/experimental/session/{worker}/wait")
    assert (stack.texts_read_by(worker)[-1], compactions(stack, worker), on_host.inbox()) == ("More.", [], [])
