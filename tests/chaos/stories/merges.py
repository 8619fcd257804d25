"""Each change lands once, after one fix round if it needs one, and one that was merged by hand is noticed."""

from pathlib import Path

from chaos.stage import PATIENCE
from support.merging import CHECK, make_shop, positions, resolving
from support.repositories import git
from support.workspaces import branches


def queue(stage):
    make_shop(stage.stack.project)
    stack = stage.start(project=CHECK)
    stack.model.worker = resolving

    for number in stage.rounds():
        # The first lands, the second conflicts with it, and the third fails the check beside it.
        work = [
            f"echo one-{number} | tee -a notes > one-{number}.name",
            f"echo two-{number} >> notes",
            f"echo one-{number} > three-{number}.name",
        ]
        tickets, before = [_done(stage, command) for command in work], len(positions(stack.project))
        assert stack.cli("merge", "--all").returncode == 0
        for ticket in tickets:
            stage.until(lambda ticket=ticket: _times_told(stack, ticket, "was merged into main"))
        stage.settle()

        trailers = git(stack.project, "log", "--format=%(trailers:key=Shunter-Ticket,valueonly)").split()
        assert [trailers.count(ticket["id"]) for ticket in tickets] == [1, 1, 1]
        assert len(positions(stack.project)) - before in (2, 3)  # the two that were fixed may land together
        assert [_times_told(stack, ticket, "goes back to its Worker") for ticket in tickets] == [0, 1, 1]
        assert [_times_told(stack, ticket, "Removed its branch and workspace") for ticket in tickets] == [1, 1, 1]
        assert {f"one-{number}", f"two-{number}"} < set((stack.project / "notes").read_text().split())
        assert (git(stack.project, "status", "--porcelain"), branches(stack)) == ("", ["main"])
        assert git(stack.project, "for-each-ref", "refs/shunter/merging") == ""
        assert [ticket["workspace"] for ticket in tickets if Path(ticket["workspace"]).exists()] == []


def by_hand(stage):
    make_shop(stage.stack.project)
    stack = stage.start(top="watchdog.interval_seconds = 1")
    stack.model.worker = resolving

    for number in stage.rounds():
        ticket = _done(stage, f"touch file-{number}")
        git(stack.project, "merge", "--squash", ticket["branch"])
        git(stack.project, "commit", "-m", "Mine")
        stage.until(lambda ticket=ticket: stack.ticket(ticket["id"])["merge"] == "merged")
        stage.settle()

        assert str(stack.ticket(ticket["id"])["history"]).count("found merged in main") == 1
        assert (len(positions(stack.project)), ticket["branch"] in branches(stack)) == (number + 1, True)


def _done(stage, command):
    stack, thread = stage.stack, f"T-{len(stage.stack.tickets())}"
    return stack.ticket(stack.finished(stack.send(command, thread, project="shop"), PATIENCE)["tickets"][-1]["id"])


def _times_told(stack, ticket, words):
    return sum(words in reply for reply in stack.replies(ticket["threadID"]))
