"""What an operator's own tools are told."""

import json
import time

from prometheus_client.parser import text_string_to_metric_families

from shunter.shared.logs import in_words
from support.waiting import eventually

SECRET = "a confidence"


def scrape(stack):
    families = text_string_to_metric_families(stack.http("GET", "/metrics").data.decode())
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([s.name.removeprefix("shunter_"), *s.labels.values()]): s.value for s in samples}


def test_metrics_count_what_every_process_did_and_the_log_follows_a_trigger_by_id_alone(stopped_stack):
    stack, began = stopped_stack.start("web"), time.time()
    gate = stack.model.worker = stack.model.gate()
    first = stack.send(SECRET)
    waiting = scrape(stack)
    assert (waiting["queue_depth triggers"], waiting["delivery_seconds_count"]) == (1, 0)
    assert 0 < waiting["oldest_waiting_trigger_seconds"] < time.time() - began

    stack.start("worker", "worker", "scheduler")
    worker = eventually(lambda: gate.held)[0].session
    assert scrape(stack)["workers working"] == 1
    gate.open()
    stack.finished(first)
    stack.ask(f"And {SECRET} more.")
    stack.quiet()
    beating = {f"{kind} {process.pid}" for kind, processes in stack.processes.items() for process in processes}
    found = scrape(stack)

    assert (found["triggers_routed_total router"], found["triggers_routed_total worker"]) == (1, 1)
    assert found["triggers_accepted_total"] == found["delivery_seconds_count"] == found["tickets done"] == 2
    assert (found["delivery_seconds_bucket 0.005"] < 2, found["delivery_seconds_bucket 60.0"]) == (True, 2)
    assert (
        found["tokens_total router"] + found["tokens_total worker"]
        == stack.get("/v1/status")["today"]["total"]["tokens"]
    )
    assert {f"{n.split()[1]} {n.rpartition(':')[2]}" for n in found if n.startswith("heartbeat")} == beating
    eventually(lambda: any(name.startswith("idle_decisions_total") for name in scrape(stack)))

    stack.kill("scheduler")
    stack.redis.zadd(stack.keys.timers, {stack.redis.zrange(stack.keys.timers, -1, -1)[0]: stack.store.now() - 60})
    assert 60 <= scrape(stack)["timer_lateness_seconds"] < 90

    log = stack.log_file.read_text()
    about_first = [line for line in map(json.loads, log.splitlines()) if first in line.get("triggerIDs", [])]
    [dispatched] = [line for line in about_first if line["event"] == "dispatched"]
    assert (dispatched["ticketID"], dispatched["sessionID"]) == (stack.tickets()[0]["id"], worker)
    assert sorted(line["event"] for line in about_first) == sorted(stack.stages(first))
    assert not any(text in log for text in (SECRET, "Did it", "The request on"))
    assert in_words(json.dumps(dispatched)).split()[1:] == ["info", "dispatched", dispatched["ticketID"], worker, first]
    assert [in_words(line) for line in ("Error: no", "[1]", "{}")] == ["Error: no", "[1]", "{}"]
