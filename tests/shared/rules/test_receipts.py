import pytest

from shunter.shared.records.ticket import Status
from shunter.shared.records.trigger import Step
from shunter.shared.rules.receipts import current, receipt_state


def step(stage, **links):
    return Step(at=0, stage=stage, detail="", **links)


TO_ROUTER, TO_WORKER = step("routed", route="router", session_id="r"), step("routed", route="worker", session_id="w")
DECIDED, READ = [TO_ROUTER, step("decided")], [TO_WORKER, step("read", session_id="w")]


@pytest.mark.parametrize(
    ("steps", "tickets", "expected"),
    [
        ([], [], "waiting"),
        ([step("dropped", route="dropped")], [], "dropped"),
        ([TO_ROUTER, step("read", session_id="r")], ["done"], "working"),  # the Router may yet open another
        ([TO_ROUTER, step("failed")], [], "failed"),
        ([TO_ROUTER, step("failed"), *DECIDED], [], "answered"),
        (DECIDED, [], "answered"),
        (DECIDED, ["open"], "blocked"),
        (DECIDED, ["done", "in_progress"], "working"),
        (DECIDED, ["done", "blocked"], "blocked"),
        (DECIDED, ["done", "blocked", "failed"], "failed"),
        (DECIDED, ["cancelled"], "failed"),
        (DECIDED, ["superseded", "done"], "done"),
        ([TO_WORKER], ["done"], "working"),
        ([TO_WORKER, step("read", session_id="another")], ["done"], "working"),
        (READ, ["done"], "done"),
        ([*READ, step("returned")], [], "waiting"),
        ([*READ, step("returned"), TO_WORKER], ["done"], "working"),
    ],
)
def test_how_things_stand_follows_from_the_steps_and_the_tickets(steps, tickets, expected):
    found = receipt_state(current(steps), map(Status, tickets))

    assert found == expected
    assert found.over == (expected not in ("waiting", "working"))
