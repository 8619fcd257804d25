"""`retain_days` leaves no key of a closed thread."""

from system.test_stored_data import KEPT_FOR_THE_WHOLE, lasting_keys

from shunter.shared.records import indexes
from shunter.shared.records.router import Router
from support.repositories import make_repository

AT_ONCE = "retain_days = 0.00001\nwatchdog.interval_seconds = 0.3"


def _keys_of_threads(stack):
    [router] = stack.store.get_all(Router, stack.store.listed(indexes.ROUTERS))
    kept = (*KEPT_FOR_THE_WHOLE, "pace:", f"session:{router.session_id}")
    return [key for key in lasting_keys(stack) if not key.startswith(kept)]


def removal(stage):
    make_repository(stage.stack.project)
    stack = stage.start(top=AT_ONCE)

    for _ in stage.rounds():
        thread = stage.mention("Do it.")
        stage.until(lambda thread=thread: stage.said_on(thread) and not stack.tickets())
        stage.settle()

        assert _keys_of_threads(stack) == []
