"""Aborting a Worker that has subagents and background shells."""

import psutil
import pytest

from shunter.cli.demo.standin import Answer, Call
from shunter.shared.polling import poll
from support.waiting import eventually

pytestmark = pytest.mark.confined


def subagent(prompt, **more):
    return Call("subagent", {"agent": "general", "description": "Help", "prompt": prompt, **more})


def sleeper(name, **more):
    return Call("shell", {"command": f"exec sleep 60 # {name}", **more})


def sleeping_in(directory):
    found = psutil.process_iter(["name", "cwd"])
    return [process for process in found if process.info == {"name": "sleep", "cwd": str(directory)}]


@pytest.mark.parametrize("waits", [True, False], ids=["waiting for them", "idle while they run"])
def test_an_aborted_worker_and_its_subagents_and_shells_stop_and_make_no_further_model_call(stack, waits):
    def family(request):
        if name := next((name for name in ("near", "far") if f"You are {name}." in request.prompts[0]), None):
            return Answer(calls=[sleeper(name) if request.calls else sleeper(f"{name}-behind", background=True)])
        if not request.calls:
            return Answer(calls=[sleeper("own", background=True), subagent("You are far.", background=True)])
        if len(request.calls) == 2:
            return Answer(calls=[subagent("You are near.", background=not waits)])
        return Answer("They are at it.")

    stack.model.worker = family
    stack.send("Do it.")
    eventually(lambda: len(sleeping_in(stack.project)) == 5 and (waits or stack.replies()))
    worker, asked = stack.workers()[0]["sessionID"], len(stack.model.worker_requests)

    assert stack.router_call("abort_session", sessionID=worker)["result"] == "aborted"

    assert not {request.session for request in stack.model.worker_requests} & stack.runtime.host.active()
    eventually(lambda: not sleeping_in(stack.project), 5)
    # The end of a shell or subagent wakes its parent within milliseconds, if it is going to.
    assert poll(lambda: stack.model.worker_requests[asked:], until=bool, seconds=0.5) == []

    stack.model.worker = Answer("I was cut short.")
    stack.opencode("POST", f"/session/{worker}/prompt", {"text": "What happened?"})
    eventually(lambda: stack.worker(worker).get("lastReport", {}).get("text") == "I was cut short.")
