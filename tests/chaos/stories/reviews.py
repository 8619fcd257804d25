"""Each claim gets one review, what is unmet goes back once, and the thread hears only the verified result."""

from shunter.cli.demo.standin import Answer
from support.model import DONE, in_turn, shell
from support.repositories import git, make_repository


def _is_review(request):
    return "Review a change" in request.prompts[0]


def _review(request):
    return Answer("1. met: it is there" if "+right" in request.prompts[0] else "1. unmet: it says wrong")


def play(stage):
    make_repository(stage.stack.project)
    stack = stage.start(project="review = true")
    work = in_turn(shell("echo wrong > answer"), DONE, shell("echo right > answer"), DONE)
    stack.model.worker = lambda request: _review(request) if _is_review(request) else work(request)

    for _ in stage.rounds():
        asked = len(stack.model.worker_requests)
        thread = stage.mention("Answer it.")
        stage.settle()

        requests = stack.model.worker_requests[asked:]
        assert [_is_review(request) for request in requests] == [False, False, True] * 2
        assert "".join(requests[-2].prompts).count("it says wrong") == 1
        [said] = stage.said_on(thread)
        assert "Review: met" in said
        workspace = stack.worker(requests[0].session)["directory"]
        assert git(workspace, "rev-list", "--count", "main..") == "2"
