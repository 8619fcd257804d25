"""A Worker with a subagent and shells is aborted or stopped. All go quiet, and its unread mail is read once."""

import psutil

from shunter.cli.demo.standin import Answer, Call
from support.model import DONE, texts

DIGS = Call("subagent", {"agent": "general", "description": "Dig", "prompt": "Dig."})


def _sleeper(**more):
    return Call("shell", {"command": "exec sleep 300", **more})


def _family(request):
    if "Dig." in request.prompts[0]:
        return Answer(calls=[_sleeper()])
    return Answer(calls=[_sleeper(background=True), DIGS]) if texts(request.prompts) == ["Work."] else DONE


def abort(stage):
    stack = stage.start()

    for _ in stage.rounds():
        thread, worker, shells = _at_work(stage)
        asked = len(stack.model.worker_requests)
        stage.mention("One more thing.", thread)
        stage.until(lambda worker=worker: stack.opencode("GET", f"/session/{worker}/inbox"))
        stack.post("/v1/abort", {"sessionID": worker})
        stage.settle()

        _assert_quiet(stack, worker, shells)
        [heir] = [request.session for request in stack.model.worker_requests[asked:]]
        assert (stack.texts_read_by(worker), stack.texts_read_by(heir)) == (["Work."], ["One more thing."])
        failed, done = stage.said_on(thread)
        assert failed.endswith("is failed: aborted by the operator")
        assert done.startswith("Did it.")


def stop(stage):
    stack = stage.start()

    for _ in stage.rounds():
        thread, worker, shells = _at_work(stage)
        asked = len(stack.model.worker_requests)
        stack.post("/v1/tools/stop", {"sessionID": worker})
        stage.settle()

        _assert_quiet(stack, worker, shells)
        assert stack.model.worker_requests[asked:] == []
        stage.mention("Go on.", thread)
        stage.settle()
        assert stack.texts_read_by(worker) == ["Work.", "Go on."]
        blocked, done = stage.said_on(thread)
        assert ("is blocked" in blocked, done.splitlines()[0]) == (True, "Did it.")


def _at_work(stage):
    stack = stage.stack
    stack.model.worker = _family
    thread = stage.mention("Work.")
    stage.until(lambda: len(_sleepers(stack)) == 2)
    return thread, stack.model.worker_requests[-2].session, _sleepers(stack)


def _sleepers(stack):
    """By where they run, since a sandbox numbers its processes in its own way."""
    found = psutil.process_iter(["cmdline", "cwd"])
    return [it for it in found if it.info == {"cmdline": ["sleep", "300"], "cwd": str(stack.project)}]


def _assert_quiet(stack, worker, shells):
    assert not [shell for shell in shells if shell.is_running() and shell.status() != psutil.STATUS_ZOMBIE]
    assert stack.opencode("GET", "/session/active") == {}
    family = [stack.opencode("GET", f"/session/{worker}"), *stack.opencode("GET", f"/session?parentID={worker}")]
    assert not [member for member in family if "halted" in str(member.get("model"))]
