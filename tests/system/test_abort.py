"""Aborting and stopping Workers."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from shunter.cli.demo.standin import Answer
from shunter.shared.operations import abort
from shunter.shared.operations.caller import OPERATOR
from support.model import DONE
from support.tickets import becomes, running_apart
from support.waiting import eventually


def test_abort_refuses_all_but_a_worker_then_fails_its_ticket_and_hands_back_what_it_never_read(stack):
    stack.model.worker = Answer("Which one?\nOutcome: blocked")
    stack.ask("Do it.")
    worker, gate = stack.running()
    unread = stack.send("One more thing?")
    eventually(lambda: stack.runtime.host.session(worker).inbox())
    router = stack.get("/v1/status")["router"]
    person = stack.opencode("POST", "/session", {"title": "Mine", "location": {"directory": str(stack.project)}})["id"]

    wrong = [{}, {"all": True, "stale": True}, {"sessionID": worker, "all": True}]
    wrong += [{"sessionID": session} for session in (router, person, "ses_none")]
    assert [r.code for r in stack.router_calls(*(("abort_session", w) for w in wrong))] == ["abort.rejected"] * 6
    assert stack.worker(worker)["state"] == "running"

    answer = stack.router_call("abort_session", sessionID=worker, reason="Wrong place.")
    assert (answer["result"], worker in stack.runtime.host.active()) == ("aborted", False)
    assert stack.runtime.host.session(worker).inbox() == []
    gate.open()

    assert (stack.finished(unread)["state"], stack.receipt(unread)["route"]) == ("answered", "router")
    assert stack.texts_read_by(worker) == ["Do it.", "Work on this."]
    assert (stack.ticket()["status"], stack.ticket()["note"]) == ("failed", "aborted by the router: Wrong place.")
    found = stack.worker(worker)
    assert (found["state"], found["lastReport"]["outcome"]) == ("aborted", "blocked")
    assert DONE.text not in stack.replies()
    assert stack.ask("Start afresh.")["route"] == "router"


@pytest.mark.config("max_workers = 1")
def test_stale_takes_only_ended_workers_and_all_takes_the_rest_with_counts(stack):
    stack.ask("Do it.", "T-done")
    stack.ask("Do it.", "T-deleted")
    stack.quiet()
    deleted, done = (worker["sessionID"] for worker in stack.workers())
    running, _ = stack.running("T-running")
    stack.send("Do it.", "T-queued")
    queued = eventually(lambda: [w["sessionID"] for w in stack.workers() if w["phase"] == "queued"])[0]
    stack.kill("scheduler")  # so that the abort is the first to find the session gone
    stack.opencode("DELETE", f"/session/{deleted}")

    def batch(which):
        answer = stack.router_call("abort_session", **{which: True})
        counts = [answer[name] for name in ("aborted", "alreadyEnded", "sessionMissing")]
        return counts, {line["sessionID"]: line["result"] for line in answer["workers"]}

    assert batch("stale") == ([0, 1, 1], {done: "already-ended", deleted: "session-missing"})
    assert running in stack.runtime.host.active()
    asked = len(stack.model.worker_requests)
    assert batch("all") == ([2, 0, 0], {running: "aborted", queued: "aborted"})
    assert [ticket["status"] for ticket in stack.tickets()] == ["done", "done", "failed", "failed"]
    assert len(stack.model.worker_requests) == asked
    assert queued not in [session["id"] for session in stack.opencode("GET", "/session?limit=20")]
    assert stack.post("/v1/triggers", stack.trigger("More?", "T-done"))["route"] == "router"


def test_an_unconfirmed_abort_says_so_and_is_carried_out_later_and_a_late_report_is_not_done(stack, monkeypatch):
    worker, gate = stack.running()
    stack.kill("worker")
    monkeypatch.setattr(abort, "SETTLE_SECONDS", 0.2)

    with ThreadPoolExecutor(4) as racers:
        answers = list(racers.map(lambda _: abort.abort(stack.runtime, OPERATOR, abort.Abort(all=True)), range(4)))

    assert {line["result"] for answer in answers for line in answer["workers"]} == {"settle-timeout"}
    gate.open()
    eventually(lambda: worker not in stack.runtime.host.active())
    stack.start("worker").quiet()
    assert (stack.ticket()["status"], stack.worker(worker)["state"]) == ("failed", "aborted")
    assert stack.replies() == [f"Ticket {stack.ticket()['id']} is failed: aborted by the operator"]


def test_stop_or_a_persons_interrupt_blocks_the_ticket_and_tells_the_router_and_a_follow_up_goes_on(stack):
    stopped, interrupted = running_apart(stack, "T-1"), running_apart(stack, "T-2")

    assert stack.router_call("stop", sessionID=stopped)["interrupted"] is True
    stack.opencode("POST", f"/session/{interrupted}/interrupt")

    for ticket in stack.tickets():
        becomes(stack, ticket["id"], "blocked")
        eventually(partial(stack.model.told_router, f'thread "{ticket["threadID"]}", is now blocked'))
    stack.model.worker = DONE
    assert stack.ask("Go on.")["state"] == "done"
    assert stack.texts_read_by(stopped) == ["Work on this.", "Go on."]
