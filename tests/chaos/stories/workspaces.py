"""Unfinished work is committed once, a second check is told once, and only the spare is left beside the Workers'."""

from shunter.cli.demo.standin import Failure
from support.model import in_turn, shell
from support.repositories import git, make_repository

PROJECT = 'setup = "touch built"\nchecks = ["test -f built", "test -f work"]'


def play(stage):
    make_repository(stage.stack.project)
    stack = stage.start(top="watchdog.interval_seconds = 2", project=PROJECT)
    stack.model.worker = in_turn(shell("touch work"), Failure(400, "invalid_request_error", "Bad."))

    for number in stage.rounds():
        thread = stage.mention("Do it.")
        stage.until(lambda thread=thread: len(stage.said_on(thread)) == 2)
        ticket = stack.ticket()
        stack.post(f"/v1/tickets/{ticket['id']}/check")
        stage.until(lambda thread=thread: len(stage.said_on(thread)) == 3)
        stage.until(lambda number=number: len(_set_up_workspaces(stack)) == number + 1)
        stage.settle()

        _failure, saved, checked = stage.said_on(thread)
        assert (ticket["commit"][:10] in saved, "Verified" in checked) == (True, True)
        assert git(stack.project, "log", "--format=%s", f"main..{ticket['branch']}") == "Unfinished: Add work"


def _set_up_workspaces(stack):
    return list(stack.host.home.glob(".local/state/shunter/workspaces/*/ws_*/built"))
