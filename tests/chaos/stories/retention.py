"""`retain_days` leaves no key and no worktree of a closed thread, but forgets no worktree that has to stay."""

from system.test_stored_data import KEPT_FOR_THE_WHOLE, lasting_keys

from shunter.shared.records import indexes
from shunter.shared.records.router import Router
from support.repositories import git, make_repository

AT_ONCE = "retain_days = 0.00001\nwatchdog.interval_seconds = 0.3"


def _keys_of_threads(stack):
    [router] = stack.store.get_all(Router, stack.store.listed(indexes.ROUTERS))
    kept = (*KEPT_FOR_THE_WHOLE, "pace:", f"session:{router.session_id}")
    return [key for key in lasting_keys(stack) if not key.startswith(kept)]


def _worktrees(stack):
    return git(stack.project, "worktree", "list").splitlines()[1:]


def removal(stage):
    make_repository(stage.stack.project)
    stack = stage.start(top=AT_ONCE)

    for _ in stage.rounds():
        thread = stage.mention("Do it.")
        stage.until(lambda thread=thread: stage.said_on(thread) and not stack.tickets())
        stage.settle()

        assert _worktrees(stack) == []
        assert _keys_of_threads(stack) == []


def unsaved_work(stage):
    make_repository(stage.stack.project)
    stack = stage.start(top=AT_ONCE, project='checks = ["touch unsaved"]')

    thread = stage.mention("Do it.")
    stage.until(lambda: stage.said_on(thread))
    # A thread that closes later, so that its going shows that the first has been weighed.
    later = stack.send("Hello?")
    stage.until(lambda: stack.http("GET", f"/v1/triggers/{later}").status == 404)

    assert (len(_worktrees(stack)), len(stack.tickets())) == (1, 1)
