"""A blocked Worker's parts, done by other Workers."""

import pytest

from shunter.shared.errors import ConflictError


def split(world, *titles):
    parent = world.start()
    with world.playing_the_router():
        parent.worker.reports("blocked", "This needs parts.")
        return parent, *[world.router_delegates(title, parentTicketID=parent.ticket_id) for title in titles]


@pytest.mark.parametrize("outcome", ["done", "failed"])
def test_the_parent_is_woken_once_with_every_report_when_its_last_subtask_closes(world, outcome):
    parent, front, back = split(world, "front", "back")

    front.worker.reports("done", "The front is ready.")
    assert (parent.status, parent.running, world.state_of(parent.trigger_id)) == ("blocked", False, "working")
    back.worker.reports(outcome, "So much for the back.")

    _, woken_by = parent.worker.prompts
    assert "The front is ready." in woken_by
    assert "So much for the back." in woken_by
    assert parent.status == "in_progress"


def test_a_parents_cost_includes_its_subtasks(world):
    parent, part = split(world, "part")

    part.worker.reports("done", dollars=2)
    parent.worker.reports("done", dollars=1)

    assert (parent.status, parent.ticket["cost"]["dollars"]) == ("done", 3.01)


def test_a_parent_is_not_woken_while_the_router_may_add_more_subtasks(world):
    parent = world.start()
    with world.playing_the_router():
        parent.worker.reports("blocked")
        world.router_delegates("part", parentTicketID=parent.ticket_id).worker.reports("done")
        assert not parent.running

    assert parent.running


def test_a_parent_cannot_be_done_before_its_subtasks(world):
    parent, part = split(world, "part")
    world.call("forward", sessionID=parent.session_id, text="How is it going?")

    parent.worker.reports("done")

    assert (parent.status, part.running) == ("blocked", True)


def test_aborting_a_parent_cancels_its_subtasks(world):
    parent, part = split(world, "part")

    world.call("abort_session", sessionID=parent.session_id)

    assert (parent.status, part.status, part.running) == ("failed", "cancelled", False)


@pytest.mark.config("[budget]\nsubtasks = 1\nsubtask_depth = 1")
def test_subtasks_are_limited_in_number_and_in_depth(world):
    parent, part = split(world, "part")

    with world.playing_the_router():
        part.worker.reports("blocked")
        with pytest.raises(ConflictError, match="the limit"):
            world.router_delegates("sibling", parentTicketID=parent.ticket_id)
        with pytest.raises(ConflictError, match="deep at most"):
            world.router_delegates("grandchild", parentTicketID=part.ticket_id)
